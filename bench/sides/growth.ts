// Each workload sets up `size` tasks, timers, waiters or frames once, and times an operation among them.

import { type Coroutine, Mutex, run, scope, sleep, type Task, task, timeout, wait, yieldNow } from "bun-cmp";
import { check, checkSum, timeRounds } from "../measure.ts";

/** Times `round` while `size` tasks from `crowd` run beside it. */
function among(size: number, crowd: (i: number) => Task<unknown>, round: (count: number) => Task<void>) {
  return run(
    scope(function* (children) {
      for (let i = 0; i < size; i++) children.background(crowd(i));
      yield* yieldNow();
      return yield* wait(timeRounds((operations) => children.run(round(operations))));
    }),
  );
}

/** The rounds of a crowd that never stops: each lasts for `count` calls of `tick`. */
function counter(count: number) {
  const samples: number[] = [];
  const finished = Promise.withResolvers<number[]>();
  const begun = performance.now();
  let start = begun;
  let left = count;
  const tick = () => {
    if (--left > 0) return;
    const end = performance.now();
    if (start - begun > 300) samples.push(((end - start) * 1e6) / count);
    if (end - begun > 700 && samples.length >= 3) finished.resolve([...samples]);
    start = end;
    left = count;
  };
  return { tick, finished: finished.promise };
}

function whileCounting(size: number, worker: (tick: () => void) => Task<unknown>) {
  const { tick, finished } = counter(200_000);
  return run(
    scope(function* (children) {
      for (let i = 0; i < size; i++) children.background(worker(tick));
      return yield* wait(finished);
    }),
  );
}

const hopper = task(function* (tick: () => void) {
  for (;;) {
    yield* yieldNow();
    tick();
  }
});
export const tasks = (size: number) => whileCounting(size, hopper);

const mutex = new Mutex();
let holders = 0;
const locker = task(function* (tick: () => void) {
  for (;;) {
    using _held = yield* mutex.lock();
    check(++holders, 1);
    try {
      yield* yieldNow();
    } finally {
      holders--;
    }
    tick();
  }
});
export const waiters = (size: number) => whileCounting(size, locker);

const descend = task(function* (levels: number, tick: () => void): Coroutine<void> {
  yield* levels === 0 ? hopper(tick) : descend(levels - 1, tick);
});
export const depth = (size: number) => whileCounting(1, (tick) => descend(size, tick));

/** Deadlines scattered over one hour, an hour from now. */
const scatteredMs = (i: number) => 3_600_000 + ((i * 2_654_435_761) % 3_600_000);

const hopOnce = task(function* (i: number) {
  yield* yieldNow();
  return i;
});
const timeouts = task(function* (count: number) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += yield* timeout(scatteredMs(i), hopOnce(i));
  checkSum(sum, count);
});
export const timers = (size: number) => among(size, (i) => sleep(scatteredMs(i)), timeouts);
