import { expect } from "bun:test";
import { all, allSettled, any, now, race, settle, sleep, type Task, timeout, type Work } from "bun-cmp";
import { bad, expectTimeout, expectUsageError, failureOf, Planned, scenario, simulated } from "../support/scenario.ts";

scenario("all runs its work side by side, and gives results in order", function* (world) {
  const results = yield* all([
    world.job("a", { ms: 9 }),
    () => world.job("b", { ms: 5 }),
    function* () {
      return 3;
    },
  ]);
  expect([results, now()]).toEqual([["a", "b", 3], 9]);
});

scenario("allSettled and settle turn failures into entries, and cancel nothing", function* (world) {
  const error = new Planned();
  const entries: unknown[] = [
    { status: "rejected", reason: error },
    { status: "fulfilled", value: "good" },
  ];
  const [failing, good] = [() => world.job("bad", { fails: error }), () => world.job("good", { ms: 5 })];
  expect<unknown>(yield* allSettled([failing, good])).toEqual(entries);
  expect<unknown>([yield* settle(failing), yield* settle(good)]).toEqual(entries);
});

scenario("race gives the first outcome, a failure included", function* (world) {
  const error = new Planned();
  expect(yield* race([world.job("slow", { ms: 9 }), world.job("quick", { ms: 1 })])).toBe("quick");
  expect(yield* failureOf(race([sleep(9), world.job("bad", { ms: 1, fails: error })]))).toBe(error);
  expect(now()).toBe(2);
});

scenario("any gives the first success, or every error in order", function* (world) {
  const [slow, quick] = [new Planned("slow"), new Planned("quick")];
  const failing = () => [world.job("a", { ms: 3, fails: slow }), world.job("b", { ms: 1, fails: quick })];
  expect(yield* any([...failing(), world.job("good", { ms: 5 }), sleep(99)])).toBe("good");
  const error = yield* failureOf(any(failing()));
  expect(error).toBeInstanceOf(AggregateError);
  expect((error as AggregateError).errors).toEqual([slow, quick]);
});

simulated("empty lists behave as for promises, but an empty race is a UsageError", function* () {
  expect([yield* all([]), yield* allSettled([])]).toEqual([[], []]);
  expect(yield* failureOf(any([]))).toMatchObject({ name: "AggregateError", errors: [] });
  yield* expectUsageError(() => race([]), /never end/);
});

simulated("an async function is an arm like any other", function* () {
  const error = new Planned();
  expect(yield* all([async () => 1, async () => 2])).toEqual([1, 2]);
  expect(yield* race([() => new Promise<never>(() => {}), async () => "second"])).toBe("second");
  expect(yield* failureOf(all([sleep(9), () => Promise.reject(error)]))).toBe(error);
});

for (const combine of [all, allSettled, race, any] as ((work: Work<unknown>[]) => Task<unknown>)[]) {
  simulated(`${combine.name} starts nothing if its list is bad`, function* (world) {
    yield* expectUsageError(() => combine(bad(new Set())), /takes an array/);
    yield* expectUsageError(() => combine([world.job("a"), bad(Promise.resolve())]), /Wrap a promise/);
    yield* expectUsageError(() => combine([world.job("a"), bad(undefined)]), /got undefined/);
    expect(world.log).toEqual([]);
  });
}

scenario("timeout passes on a value or an error that comes in time", function* (world) {
  const error = new Planned();
  expect(yield* timeout(10, world.job("a", { ms: 9 }))).toBe("a");
  expect(yield* timeout(Infinity, world.job("b", { ms: 2 ** 32 }))).toBe("b");
  expect(yield* failureOf(timeout(10, world.job("c", { fails: error })))).toBe(error);
});

simulated("timeout of zero or less lets work that needs no wait finish", function* () {
  for (const ms of [0, -5]) {
    expect(
      yield* timeout(ms, function* () {
        return "value";
      }),
    ).toBe("value");
    yield* expectTimeout(timeout(ms, sleep(1)), 0);
  }
});

scenario("nested timeouts each throw their own error", function* () {
  expect(String(yield* failureOf(timeout(10, timeout(5, sleep(99)))))).toContain("5 ms");
  expect(String(yield* failureOf(timeout(7, timeout(20, sleep(99)))))).toContain("7 ms");
  expect(now()).toBe(12);
});

simulated("timeout refuses a bad limit or bad work, and starts nothing", function* (world) {
  for (const ms of [Number.NaN, "5", undefined]) {
    yield* expectUsageError(() => timeout(bad(ms), world.job("a")), /number of milliseconds/);
  }
  yield* expectUsageError(() => timeout(5, bad(Promise.resolve())), /Wrap a promise/);
  expect(world.log).toEqual([]);
});
