import { Effect, Fiber, Queue, Semaphore } from "effect";
import { checkEach, times } from "../../measure.ts";
import { MIX_PASSES, MIX_WIDTH } from "./mix-size.ts";

const mutex = Semaphore.makeUnsafe(1);

const plain = Effect.fnUntraced(function* (i: number) {
  return i;
});
const record = Effect.fnUntraced(function* (name: string, id: number, tags: string[]) {
  yield* Effect.yieldNow;
  return { name, id, tags };
});
const nested: (i: number, depth: number) => Effect.Effect<number> = Effect.fnUntraced(function* (i, depth) {
  return depth === 0 ? (yield* record("leaf", i, [])).id : yield* nested(i, depth - 1);
});
const failing = Effect.fnUntraced(function* (i: number) {
  yield* Effect.yieldNow;
  return yield* Effect.fail(i);
});

const kinds: ((i: number) => Effect.Effect<unknown, unknown>)[] = [
  plain,
  Effect.fnUntraced(function* (i: number) {
    return yield* nested(i, 4);
  }),
  Effect.fnUntraced(function* (i: number) {
    return Number(yield* Effect.promise(() => Promise.resolve(`${i}`)));
  }),
  Effect.fnUntraced(function* (i: number) {
    return yield* Effect.callback<number>((resume) => queueMicrotask(() => resume(Effect.succeed(i))));
  }),
  Effect.fnUntraced(function* (i: number) {
    return (yield* Effect.timeout(record("timed", i, ["a"]), 60_000)).id;
  }),
  Effect.fnUntraced(function* (i: number) {
    return yield* Effect.race(Effect.sleep(60_000), nested(i, 1));
  }),
  Effect.fnUntraced(function* (i: number) {
    return yield* Effect.flip(failing(i));
  }),
  Effect.fnUntraced(function* (i: number) {
    return yield* mutex.withPermits(1)(Effect.ensuring(Effect.uninterruptible(plain(i)), Effect.yieldNow));
  }),
  Effect.fnUntraced(function* (i: number) {
    const queue = yield* Queue.bounded<{ id: number }>(0);
    const sleeper = yield* Effect.forkChild(Effect.sleep(60_000));
    yield* Effect.forkChild(Queue.offer(queue, { id: i }));
    const { id } = yield* Queue.take(queue);
    yield* Fiber.interrupt(sleeper);
    return id;
  }),
  Effect.fnUntraced(function* (i: number) {
    return (yield* Effect.forEach([i, 0.5], plain, { concurrency: 2 }))[0];
  }),
];

/** The same kinds of work as in bun-cmp-mix.ts. */
export async function mix(): Promise<void> {
  for (let pass = 0; pass < MIX_PASSES; pass++) {
    for (const kind of kinds) {
      checkEach(await Effect.runPromise(Effect.all(times(MIX_WIDTH, kind), { concurrency: "unbounded" })), MIX_WIDTH);
    }
  }
}
