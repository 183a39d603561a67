import {
  all,
  Channel,
  type Coroutine,
  defer,
  Mutex,
  map,
  race,
  run,
  scope,
  settle,
  shield,
  sleep,
  suspend,
  task,
  timeout,
  wait,
  yieldNow,
} from "bun-cmp";
import { checkEach, times } from "../../measure.ts";
import { MIX_PASSES, MIX_WIDTH } from "./mix-size.ts";

const mutex = new Mutex();

const plain = task(function* (i: number) {
  return i;
});
const record = task(function* (name: string, id: number, tags: string[]) {
  yield* yieldNow();
  return { name, id, tags };
});
const nested = task(function* (i: number, depth: number): Coroutine<number> {
  return depth === 0 ? (yield* record("leaf", i, [])).id : yield* nested(i, depth - 1);
});
const failing = task(function* (i: number) {
  yield* yieldNow();
  throw i;
});

/** Each gives back its argument by a different path through the runtime. */
const kinds = [
  plain,
  task(function* (i: number) {
    return yield* nested(i, 4);
  }),
  task(function* (i: number) {
    return Number(yield* wait(Promise.resolve(`${i}`)));
  }),
  task(function* (i: number) {
    return yield* suspend<number>((resolve) => queueMicrotask(() => resolve(i)));
  }),
  task(function* (i: number) {
    return (yield* timeout(60_000, record("timed", i, ["a"]))).id;
  }),
  task(function* (i: number) {
    return (yield* race([sleep(60_000), nested(i, 1)])) ?? -1;
  }),
  task(function* (i: number) {
    const outcome = yield* settle(failing(i));
    return outcome.status === "rejected" ? (outcome.reason as number) : -1;
  }),
  task(function* (i: number) {
    using _held = yield* mutex.lock();
    defer(yieldNow());
    return yield* shield(plain(i));
  }),
  task(function* (i: number) {
    const channel = new Channel<{ id: number }>();
    return yield* scope(function* (children) {
      children.background(sleep(60_000));
      children.spawn(channel.send({ id: i }));
      return (yield* channel.receive()).id;
    });
  }),
  task(function* (i: number) {
    return (yield* map([i, 0.5], plain, { concurrency: 2 }))[0];
  }),
];

/** Runs many kinds of task, so that the runtime's call sites have seen them all before a row is timed. */
export async function mix(): Promise<void> {
  for (let pass = 0; pass < MIX_PASSES; pass++) {
    for (const kind of kinds) checkEach(await run(all(times(MIX_WIDTH, kind))), MIX_WIDTH);
  }
}
