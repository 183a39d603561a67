// Programs that pass in FIFO order. Each has a concurrency bug unless `isFixed`.

import { expect } from "bun:test";
import { all, type Coroutine, Mutex, sleep, task, wait, yieldNow } from "bun-cmp";

type Program = (isFixed: boolean) => () => Coroutine<void>;

function* turns(count: number): Coroutine<void> {
  for (let turn = 0; turn < count; turn++) yield* yieldNow();
}

const lostUpdate: Program = (isFixed) =>
  function* () {
    const mutex = new Mutex();
    let balance = 0;
    const deposit = task(function* (delay: number) {
      yield* turns(delay);
      using _lock = isFixed ? yield* mutex.lock() : undefined;
      const seen = balance;
      yield* yieldNow();
      balance = seen + 1;
    });
    yield* all([deposit(0), deposit(3)]);
    expect(balance).toBe(2);
  };

/** No lock is ever contended in FIFO order, so only a wait that gives way shows it. */
const checkThenAct: Program = (isFixed) =>
  function* () {
    const mutex = new Mutex();
    let seats = 1;
    const book = task(function* () {
      {
        using _lock = yield* mutex.lock();
        if (seats === 0) return;
      }
      using _lock = yield* mutex.lock();
      if (!isFixed || seats > 0) seats--;
    });
    yield* all([book(), book()]);
    expect(seats).toBe(0);
  };

const lockOrder: Program = (isFixed) =>
  function* () {
    const [a, b] = [new Mutex(), new Mutex()];
    const move = task(function* (first: Mutex, second: Mutex, delay: number) {
      yield* turns(delay);
      using _first = yield* first.lock();
      yield* yieldNow();
      using _second = yield* second.lock();
    });
    yield* all([move(a, b, 0), isFixed ? move(a, b, 3) : move(b, a, 3)]);
  };

/** The reader must look first at version 1, and next at version 5. */
const twoSwitches: Program = (isFixed) =>
  function* () {
    const mutex = new Mutex();
    let version = 0;
    const write = task(function* () {
      while (version < 6) {
        {
          using _lock = isFixed ? yield* mutex.lock() : undefined;
          version++;
        }
        yield* yieldNow();
      }
    });
    const read = task(function* () {
      using _lock = isFixed ? yield* mutex.lock() : undefined;
      const before = version;
      yield* yieldNow();
      expect([before, version]).not.toEqual([1, 5]);
    });
    yield* all([write(), read()]);
  };

const tiedTimers: Program = (isFixed) =>
  function* () {
    let isReady = false;
    const prepare = task(function* () {
      yield* sleep(10);
      isReady = true;
    });
    const proceed = task(function* () {
      yield* sleep(isFixed ? 11 : 10);
      expect(isReady).toBe(true);
    });
    yield* all([prepare(), proceed()]);
  };

const promisedUpdate: Program = (isFixed) =>
  function* () {
    const mutex = new Mutex();
    let stored = 0;
    const get = async () => stored;
    const increment = task(function* (lookups: number) {
      for (let lookup = 0; lookup < lookups; lookup++) yield* wait(get());
      using _lock = isFixed ? yield* mutex.lock() : undefined;
      stored = (yield* wait(get())) + 1;
    });
    yield* all([increment(0), increment(3)]);
    expect(stored).toBe(2);
  };

export const bugs = {
  "a lost update": lostUpdate,
  "a check-then-act race": checkThenAct,
  "a lock-order deadlock": lockOrder,
  "a bug that needs two particular switches": twoSwitches,
  "a reliance on the order of tied timers": tiedTimers,
  "a lost update across promises": promisedUpdate,
};
