import { afterEach, describe, expect, jest, setSystemTime, test } from "bun:test";
import {
  all,
  now,
  park,
  RateLimiter,
  RunLoop,
  race,
  run,
  settle,
  sleep,
  TimeoutError,
  timeout,
  UsageError,
  wait,
  wake,
  yieldNow,
} from "bun-cmp";
import { simulate } from "bun-cmp/testing";
import { failureOf, forever, hostTurn } from "./support.ts";

afterEach(() => {
  jest.useRealTimers();
  setSystemTime();
});

const busy = function* () {
  for (;;) yield* yieldNow();
};

describe("with fake timers", () => {
  test("tasks that use no timer run as ever", async () => {
    jest.useFakeTimers();
    const hops = function* () {
      for (let i = 0; i < 500; i++) yield* yieldNow();
      return yield* park((waker) => void wake(waker, 3));
    };
    expect(await run(all([hops, wait(Promise.resolve(1))]))).toEqual([3, 1]);
    expect(new RunLoop().runSync(hops)).toBe(3);
  });

  test("advancing them ends a long sleep, and not before its time", async () => {
    jest.useFakeTimers();
    let woke = false;
    const sleeping = run(function* () {
      yield* sleep(600_000);
      woke = true;
    });
    await hostTurn();
    jest.advanceTimersByTime(500_000);
    await hostTurn();
    expect(woke).toBe(false);
    jest.advanceTimersByTime(100_000);
    await sleeping;
  });

  test("advancing them by exactly the delay is enough, however the deadline was rounded", async () => {
    for (let round = 0; round < 14; round++) {
      const ms = 10_000 * 2 ** round;
      jest.useRealTimers();
      now();
      jest.useFakeTimers();
      const sleeping = run(sleep(ms));
      for (let turn = 0; turn < 3; turn++) await hostTurn();
      jest.advanceTimersByTime(ms);
      await sleeping;
    }
  });

  test("advancing them in the same tick as the run counts", async () => {
    jest.useFakeTimers();
    const sleeping = run(sleep(600_000));
    jest.advanceTimersByTime(600_000);
    await sleeping;
    const timing = failureOf(run(timeout(600_000, forever())));
    jest.advanceTimersByTime(600_000);
    expect(await timing).toBeInstanceOf(TimeoutError);
  });

  test("advancing them counts beside a root that was asleep before they were turned on", async () => {
    const controller = new AbortController();
    const earlier = failureOf(run(sleep(300_000), { signal: controller.signal }));
    for (let turn = 0; turn < 3; turn++) await hostTurn();
    jest.useFakeTimers();
    const sleeping = run(sleep(600_000));
    await hostTurn();
    controller.abort();
    await earlier;
    jest.advanceTimersByTime(600_000);
    await sleeping;
  });

  test("left alone, timers still fire in real time, on an idle loop and a busy one", async () => {
    jest.useFakeTimers();
    const start = now();
    await run(sleep(5));
    expect(now()).toBeGreaterThanOrEqual(start + 5);
    expect(await failureOf(run(timeout(5, busy)))).toBeInstanceOf(TimeoutError);
  });

  test("a timer under runSync throws", () => {
    jest.useFakeTimers();
    for (const work of [sleep(5), timeout(5, busy)]) expect(() => new RunLoop().runSync(work)).toThrow(UsageError);
  });

  test("a rate limiter under runSync works or throws", () => {
    jest.useFakeTimers();
    const limiter = new RateLimiter(1, 5);
    const outcome = new RunLoop().runSync(settle(all([limiter.take(), limiter.take()])));
    expect(outcome.status === "fulfilled" || outcome.reason instanceof UsageError).toBe(true);
  });

  test("a timer under runSync that was set before they were turned on still fires", () => {
    const freeze = function* () {
      yield* yieldNow();
      jest.useFakeTimers();
      return "frozen";
    };
    expect(new RunLoop().runSync(all([sleep(20), freeze]))).toEqual([undefined, "frozen"]);
  });

  test("simulate is not disturbed", async () => {
    jest.useFakeTimers();
    const time = await simulate(function* () {
      yield* sleep(600_000);
      return now();
    });
    expect(time).toBe(600_000);
  });

  test("S10: turning them on and off neither sets now() back nor fires a timer early", async () => {
    const hostStart = performance.now();
    const times = [now()];
    const sleeping = run(sleep(30));
    await hostTurn();
    jest.useFakeTimers();
    times.push(now());
    jest.useRealTimers();
    times.push(now());
    expect(now() - (times[0] as number)).toBeLessThanOrEqual(performance.now() - hostStart + 1e-3);
    await run(yieldNow());
    await sleeping;
    expect(performance.now()).toBeGreaterThanOrEqual(hostStart + 30);
    expect(times).toEqual(times.toSorted((a, b) => a - b));
  });

  test("a timer that was set under them fires after they are turned off", async () => {
    jest.useFakeTimers();
    const sleeping = run(race([sleep(20), forever()]));
    await hostTurn();
    jest.useRealTimers();
    await sleeping;
  });
});

test("setSystemTime moves no timer", async () => {
  const start = now();
  setSystemTime(new Date(0));
  await run(sleep(2));
  expect(now()).toBeGreaterThanOrEqual(start + 2);
});
