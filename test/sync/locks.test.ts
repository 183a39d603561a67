import { expect, test } from "bun:test";
import {
  all,
  allSettled,
  defer,
  forEach,
  now,
  race,
  Semaphore,
  scope,
  sleep,
  TimeoutError,
  task,
  timeout,
  UsageError,
  use,
} from "bun-cmp";
import { after, bad, expectTimeout, scenario, simulated } from "../support/scenario.ts";

scenario("S11: a Mutex lets one task through at a time, in order of arrival", function* (world) {
  const mutex = world.mutex();
  function* enter(ms: number) {
    yield* sleep(ms);
    using _lock = yield* mutex.lock();
    expect(world.live).toBe(0);
    yield* world.job(String(ms), { ms: 10 });
  }
  yield* forEach([3, 1, 4, 2], enter, { concurrency: 4 });
  expect(world.log.filter((line) => line.endsWith("done"))).toEqual(["1 done", "2 done", "3 done", "4 done"]);
});

scenario("S11: a task that unlocks and locks again goes behind the waiters", function* (world) {
  const mutex = world.mutex();
  function* enter(name: string) {
    yield* use(mutex.lock());
    world.log.push(name);
    yield* sleep(5);
  }
  yield* all([forEach(["first", "again"], enter), after(1, () => task(enter)("waiter"))]);
  expect(world.log).toEqual(["first", "waiter", "again"]);
});

scenario("S11: a large request is not starved, and its cancellation lets smaller ones in", function* (world) {
  const semaphore = world.semaphore(3);
  using _held = semaphore.tryAcquire();
  yield* all([
    expectTimeout(timeout(10, semaphore.acquire(3))),
    function* () {
      yield* sleep(1);
      expect([semaphore.available, semaphore.tryAcquire()]).toEqual([2, undefined]);
      using _permits = yield* semaphore.acquire(2);
      expect(now()).toBe(10);
    },
  ]);
});

scenario("S7: permits taken directly, through use and through timeout all come back", function* (world) {
  const semaphore = world.semaphore(3);
  let held = 0;
  const hold = task(function* (count: number) {
    defer(() => {
      held -= count;
    });
    held += count;
    expect(held).toBeLessThanOrEqual(3);
    yield* sleep(2);
  });
  const takers = [1, 3].flatMap((count) => [
    function* () {
      using _permits = yield* semaphore.acquire(count);
      yield* hold(count);
    },
    function* () {
      yield* use(semaphore.acquire(count));
      yield* hold(count);
    },
    function* () {
      using _permits = yield* timeout(4, semaphore.acquire(count));
      yield* hold(count);
    },
  ]);
  for (const outcome of yield* allSettled(takers)) {
    if (outcome.status === "rejected") expect(outcome.reason).toBeInstanceOf(TimeoutError);
  }
});

scenario("S7: a race of locks holds one", function* (world) {
  const [a, b] = [world.semaphore(1), world.semaphore(1)];
  using _winner = yield* race([a.acquire(), b.acquire()]);
  expect(a.available + b.available).toBe(1);
});

simulated("S7: a waiter that is woken and then cancelled passes the lock on", function* (world) {
  const mutex = world.mutex();
  const held = yield* mutex.lock();
  yield* scope(function* (tasks) {
    const [first, second] = [tasks.spawn(mutex.lock()), tasks.spawn(mutex.lock())];
    yield* sleep(1);
    held[Symbol.dispose]();
    first.cancel();
    expect(mutex.tryLock()).toBeUndefined();
    yield* use(timeout(5, second.join()));
  });
});

test("a second release gives back nothing more", () => {
  const semaphore = new Semaphore(3);
  const [first] = [semaphore.tryAcquire(2), semaphore.tryAcquire(1)];
  expect([semaphore.available, semaphore.tryAcquire()]).toEqual([0, undefined]);
  first?.[Symbol.dispose]();
  first?.[Symbol.dispose]();
  expect(semaphore.available).toBe(2);
});

test("a bad number of permits is a UsageError", () => {
  const semaphore = new Semaphore(2);
  for (const count of [0, -1, 1.5, NaN, "1", null]) {
    expect(() => new Semaphore(bad(count))).toThrow(UsageError);
    expect(() => semaphore.acquire(bad(count))).toThrow(UsageError);
    expect(() => semaphore.tryAcquire(bad(count))).toThrow(UsageError);
  }
  expect(() => semaphore.acquire(3)).toThrow(/only 2 in all/);
  expect(new Semaphore(Infinity).tryAcquire(1e9)).toBeDefined();
});
