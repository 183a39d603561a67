import { describe, expect, test } from "bun:test";
import { all, now, race, run, scope, settle, sleep, sleepUntil, task, timeout, UsageError, yieldNow } from "bun-cmp";
import { simulate } from "bun-cmp/testing";
import { seededRandom } from "../../src/testing/random.ts";
import { drivers, failureOf, runProgram } from "./support.ts";

const after = task(function* <T>(ms: number, value: T) {
  yield* sleep(ms);
  return value;
});

describe("on virtual time", () => {
  test.each([1, 2, 3, 4, 5])(
    "S10: timers fire on time, in order, FIFO on a tie, as others are cancelled (seed %d)",
    async (seed) => {
      const random = seededRandom(seed);
      const plans = Array.from({ length: 500 }, (_, id) => ({
        id,
        ms: 1 + Math.floor(random() * 60),
        cancelAt: random() < 0.4 ? Math.floor(random() * 60) + 0.5 : Infinity,
      }));
      const fired: number[][] = [];
      await simulate(
        scope(function* (tasks) {
          for (const { id, ms, cancelAt } of plans) {
            const sleeper = tasks.spawn(function* () {
              yield* id % 2 ? sleep(ms) : sleepUntil(ms);
              fired.push([now(), id]);
            });
            tasks.background(function* () {
              yield* sleep(cancelAt);
              sleeper.cancel();
            });
          }
        }),
      );
      const expected = plans.filter((plan) => plan.ms < plan.cancelAt).sort((a, b) => a.ms - b.ms);
      expect(fired).toEqual(expected.map(({ id, ms }) => [ms, id]));
    },
  );

  test("S10: a negative delay or a past deadline is zero, and still suspends", async () => {
    const log: string[] = [];
    const note = task(function* (name: string, timer: ReturnType<typeof sleep>) {
      yield* timer;
      log.push(`${name} at ${now()}`);
    });
    await simulate(function* () {
      yield* sleep(10);
      yield* all([
        note("zero", sleep(0)),
        note("negative", sleep(-5)),
        note("past", sleepUntil(3)),
        note("-Infinity", sleep(-Infinity)),
        function* () {
          log.push("no wait");
        },
      ]);
    });
    expect(log).toEqual(["no wait", "zero at 10", "negative at 10", "past at 10", "-Infinity at 10"]);
  });

  test("a sleeper whose timer has fired can still be cancelled before it resumes", async () => {
    const joined = scope(function* (tasks) {
      const child = tasks.spawn(after(5, "resumed"));
      yield* sleep(5);
      child.cancel();
      return yield* child.join();
    });
    expect((await failureOf(simulate(joined))).name).toBe("CancelledError");
  });

  test("S10: a delay counts from the yield*, and may be a fraction or above 2 ** 31", async () => {
    const times = await simulate(function* () {
      const madeEarly = sleep(0.25);
      yield* sleep(2 ** 40);
      const first = now();
      yield* madeEarly;
      return [first, now()];
    });
    expect(times).toEqual([2 ** 40, 2 ** 40 + 0.25]);
  });
});

describe.each(drivers)("under %s", (_name, drive) => {
  test("S10: no timer fires early, on an idle loop or a busy one", async () => {
    const check = task(function* (ms: number) {
      const [start, hostStart] = [now(), performance.now()];
      yield* sleep(ms);
      expect(now()).toBeGreaterThanOrEqual(start + ms);
      expect(performance.now()).toBeGreaterThanOrEqual(hostStart + ms - 1e-6);
    });
    const checks = () => all([0.1, 0.9, 1, 1.5, 2.01, 3, 5, 8].map((ms) => check(ms)));
    const busy = function* () {
      for (;;) yield* yieldNow();
    };
    await drive(checks);
    await drive(race([checks, busy]));
  });

  test("S10: timers that fall due together fire in deadline order", async () => {
    const fired: number[] = [];
    const offsets = [4, 1, 3, 1, 0, 2];
    const attempt = (leadMs: number) =>
      scope(function* (tasks) {
        const base = now() + leadMs;
        fired.length = 0;
        for (const [id, offset] of offsets.entries()) {
          tasks.spawn(function* () {
            yield* sleepUntil(base + offset);
            fired.push(id);
          });
        }
        yield* yieldNow();
        const wereSetInTime = now() < base;
        Bun.sleepSync(leadMs + 5);
        return wereSetInTime;
      });
    // On a loaded machine, a deadline can pass before its timer is set.
    for (let leadMs = 2; !(await drive(attempt(leadMs))); leadMs *= 2);
    expect(fired).toEqual([4, 1, 3, 5, 2, 0]);
  });

  test("S10: a short timer that is set after a long one is not held up", async () => {
    const late = function* () {
      yield* sleep(2);
      return yield* after(2, "short");
    };
    expect(await drive(race([after(600_000, "long"), late]))).toBe("short");
  });

  test.each([Number.NaN, undefined, "5", null, 5n] as never[])("S10: %p is a UsageError at the yield*", async (bad) => {
    const misuses = [sleep(bad), sleepUntil(bad), timeout(bad, function* () {})];
    const [outcomes, other] = await drive(all([all(misuses.map((misuse) => settle(misuse))), after(1, "fired")]));
    expect(outcomes).toEqual(Array(3).fill({ status: "rejected", reason: expect.any(UsageError) }));
    expect(other).toBe("fired");
  });
});

test("S10: a timer set from a callback rouses a sleeping loop", async () => {
  const outcome = scope(function* (tasks) {
    tasks.background(sleep(600_000));
    const { promise, resolve } = Promise.withResolvers<string>();
    setTimeout(() => resolve(tasks.run(after(2, "short"))), 5);
    return yield* all([() => promise]);
  });
  expect(await run(outcome)).toEqual(["short"]);
});

test.concurrent.each(["run", "runSync"])(
  "S10: huge delays lose to a short one with no warning, under %s",
  async (method) => {
    const { stdout, stderr, exitCode } = await runProgram(`
    const after = (ms) => function* () { yield* cmp.sleep(ms); return ms; };
    const loop = new cmp.RunLoop();
    console.log(await loop.${method}(cmp.race([after(2 ** 31), after(Infinity), after(20)])));
    const woken = cmp.park((waker) => { new Worker("./test/core/waker.worker.ts").postMessage({ waker, code: 1 }); });
    console.log(await loop.${method}(cmp.race([after(2 ** 31), woken])));
    if ("${method}" === "run") console.log(await loop.run(cmp.race([after(2 ** 53), () => Bun.sleep(20).then(() => 2)])));
    else console.log(2);
    process.exit();
  `);
    expect({ stdout, stderr, exitCode }).toEqual({ stdout: "20\n1\n2\n", stderr: "", exitCode: 0 });
  },
  30_000,
);

test("S10, S8: a thousand timers share one host timer, and none is left afterwards", async () => {
  const { stdout, stderr } = await runProgram(`
    import { heapStats } from "bun:jsc";
    const hostTimers = () => (Bun.gc(true), heapStats().protectedObjectTypeCounts.Timeout ?? 0);
    const turn = () => new Promise(setImmediate);
    const sleepers = cmp.all(Array.from({ length: 1000 }, (_, i) => cmp.sleep(600_000 - i)));
    const controller = new AbortController();
    const running = cmp.run(sleepers, { signal: controller.signal }).catch(() => {});
    for (let i = 0; i < 100; i++) await turn();
    const during = hostTimers();
    controller.abort();
    await running;
    for (let i = 0; i < 10; i++) await turn();
    console.log(during + " " + hostTimers());
  `);
  expect({ stdout, stderr }).toEqual({ stdout: "1 0\n", stderr: "" });
}, 30_000);
