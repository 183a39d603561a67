// Checked by tsc and never run. Results must be inferred, so nothing here is annotated unless the docs ask for it.

import { AsyncLocalStorage } from "node:async_hooks";
import {
  all,
  allSettled,
  any,
  type Channel,
  type Child,
  type Coroutine,
  forEach,
  Mutex,
  main,
  map,
  park,
  pipeline,
  type ResultOf,
  RunLoop,
  race,
  retry,
  run,
  type Scope,
  scope,
  settle,
  shield,
  sleep,
  suspend,
  type Task,
  task,
  timeout,
  use,
  type Waker,
  wait,
  withContext,
  yieldNow,
} from "bun-cmp";
import { simulate } from "bun-cmp/testing";
import { typeOf } from "./equal.ts";

const count = task(function* () {
  yield* sleep(1);
  return Math.random();
});
const text = task(function* (prefix: string, times = 1) {
  return `${prefix.repeat(times)}${yield* count()}`;
});
const identity = task(function* <T>(value: T) {
  return value;
});
const factorial = task(function* (n: number): Coroutine<number> {
  return n < 2 ? 1 : n * (yield* factorial(n - 1));
});
function* flag() {
  return (yield* count()) > 0;
}
const date = async () => new Date();
const fails = task(function* (): Coroutine<never> {
  throw new Error();
});

typeOf(count()).is<Task<number>>(true);
typeOf(text("a")).is<Task<string>>(true);
typeOf(
  task(function* ({ ms = 1 } = {}) {
    return ms;
  })({ ms: 2 }),
).is<Task<number>>(true);
typeOf(identity([1])).is<Task<number[]>>(true);
typeOf(factorial(3)).is<Task<number>>(true);
typeOf(task(function* () {})()).is<Task<void>>(true);
count() satisfies Task<number | string>;

class Counter {
  step = 1;
  next = task(function* (this: Counter, from: number) {
    return from + this.step;
  });
}
typeOf(new Counter().next(1)).is<Task<number>>(true);

declare const results: [ResultOf<Task<1>>, ResultOf<typeof flag>, ResultOf<typeof date>, ResultOf<typeof count>];
typeOf(results).is<[1, boolean, Date, number]>(true);

typeOf(run(count())).is<Promise<number>>(true);
typeOf(run(count)).is<Promise<number>>(true);
typeOf(run(flag)).is<Promise<boolean>>(true);
typeOf(run(date)).is<Promise<Date>>(true);
typeOf(run(() => text("a"))).is<Promise<string>>(true);
typeOf(new RunLoop().run(flag)).is<Promise<boolean>>(true);
typeOf(new RunLoop().runSync(count())).is<number>(true);
typeOf(simulate(flag)).is<Promise<boolean>>(true);
typeOf(main(count)).is<Promise<void>>(true);

export function* bridges() {
  typeOf(yield* yieldNow()).is<void>(true);
  typeOf(yield* wait(date())).is<Date>(true);
  typeOf(yield* wait(date)).is<Date>(true);
  typeOf(yield* wait((signal) => fetch("", { signal }))).is<Response>(true);
  typeOf(yield* wait((signal) => signal.aborted)).is<boolean>(true);
  typeOf(yield* suspend<string>((resolve) => resolve("a"))).is<string>(true);
  typeOf(yield* park((waker) => typeOf(waker).is<Waker>(true))).is<number>(true);
  typeOf(yield* withContext(new AsyncLocalStorage<string>(), "a", flag)).is<boolean>(true);
}

export function* combinators() {
  typeOf(yield* all([count(), flag, date, () => text("a")])).is<[number, boolean, Date, string]>(true);
  typeOf(yield* all([1, 2].map(() => count()))).is<number[]>(true);
  typeOf(yield* all([])).is<[]>(true);
  typeOf(
    yield* all([
      function* () {
        return yield* count();
      },
      async () => String(1),
    ]),
  ).is<[number, string]>(true);
  typeOf(yield* allSettled([count(), date])).is<[PromiseSettledResult<number>, PromiseSettledResult<Date>]>(true);
  typeOf(yield* race([count(), flag, fails()])).is<number | boolean>(true);
  typeOf(yield* any([text("a"), date])).is<string | Date>(true);
  typeOf(yield* settle(flag)).is<PromiseSettledResult<boolean>>(true);
  typeOf(yield* timeout(1, date)).is<Date>(true);
  typeOf(yield* shield(count)).is<number>(true);
  typeOf(yield* retry((attempt) => identity(attempt))).is<number>(true);
  typeOf(
    yield* retry(function* (attempt) {
      return yield* text("a", attempt);
    }),
  ).is<string>(true);
  typeOf(
    yield* timeout(
      1,
      retry(() => race([all([count(), flag]), shield(date)])),
    ),
  ).is<[number, boolean] | Date>(true);
}

export function* scopes() {
  const joined = yield* scope(function* (tasks) {
    typeOf(tasks).is<Scope>(true);
    typeOf(tasks.background(flag)).is<Child<boolean>>(true);
    typeOf(tasks.run(date)).is<Promise<Date>>(true);
    tasks.spawn(count, { onError: (error) => typeOf(error).is<unknown>(true) });
    return yield* tasks.spawn(count()).join();
  });
  typeOf(joined).is<number>(true);
  typeOf(yield* scope((tasks) => tasks.spawn(flag).join())).is<boolean>(true);
  typeOf(yield* scope(async (tasks) => tasks.run(count))).is<number>(true);
}

export function* sources(channel: Channel<string>, stream: ReadableStream<Uint8Array>) {
  typeOf(yield* map(["a"], text)).is<string[]>(true);
  typeOf(
    yield* map(new Set([1]), function* (item, index) {
      return item > index;
    }),
  ).is<boolean[]>(true);
  typeOf(yield* map(channel, async (item) => item.length)).is<number[]>(true);
  typeOf(yield* map(stream, (chunk) => identity(chunk.length))).is<number[]>(true);
  typeOf(yield* forEach(channel, (item) => typeOf(item).is<string>(true))).is<void>(true);
  yield* pipeline(
    [1],
    (item) => text("a", item),
    (result) => typeOf(result).is<string>(true),
  );
  typeOf(yield* channel.receive()).is<string>(true);
}

export function* resources(file: AsyncDisposable & { path: string }) {
  typeOf(yield* use(new Mutex().lock())).is<Disposable>(true);
  typeOf(yield* use(new RunLoop())).is<RunLoop>(true);
  typeOf(yield* use(Promise.resolve(file))).is<typeof file>(true);
  typeOf(yield* use(identity(file))).is<typeof file>(true);
}
