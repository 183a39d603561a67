import { describe, expect, test } from "bun:test";
import { getEventListeners } from "node:events";
import {
  park,
  RunLoop,
  race,
  run,
  scope,
  settle,
  sleep,
  suspend,
  type Task,
  task,
  timeout,
  type Waker,
  wait,
  wake,
  yieldNow,
} from "bun-cmp";
import { drivers, forever, hostTurn, liveObjects } from "./support.ts";

const ROUNDS = 20_000;
const failure = new Error("expected");
const ignore = () => {};
const fails = task(function* () {
  throw failure;
});
const mixed = (i: number): Task<unknown> => (i % 10 === 0 ? timeout(0, forever()) : i % 2 ? yieldNow() : fails());

/** Objects gained while `makeWait` loses a race over and over, counted inside the task that is still running. */
const growthOfLosing = task(function* (makeWait: () => Task<unknown>) {
  const before = liveObjects();
  for (let i = 0; i < ROUNDS; i++) yield* race([makeWait(), yieldNow()]);
  return liveObjects() - before;
});

describe.each(drivers)("under %s", (_name, drive) => {
  const waits: [string, () => Task<unknown>][] = [
    ["sleep", () => sleep(600_000)],
    ["timeout", () => timeout(600_000, forever())],
    ["suspend", () => suspend(() => ignore)],
    ["park", () => park(ignore)],
  ];
  test.each(waits)(
    "S8: a cancelled %s leaves nothing behind",
    async (_kind, makeWait) => {
      expect(await drive(growthOfLosing(makeWait))).toBeLessThan(ROUNDS / 4);
    },
    30_000,
  );

  test("S8: slots are reused, whichever of wake and cancel wins", async () => {
    const slots = new Set<number>();
    await drive(function* () {
      for (let i = 0; i < 6000; i++) {
        const register = (waker: Waker) => {
          slots.add(waker.slot);
          if (i % 3 > 0) wake(waker);
          if (i % 3 > 1) throw failure;
        };
        yield* settle(race([park(register), yieldNow()]));
      }
    });
    expect(slots.size).toBeLessThan(100);
  });

  test("S8: loops that are dropped without close leave nothing behind", async () => {
    const slots = new Set<number>();
    const before = liveObjects();
    for (let i = 0; i < 3000; i++) {
      await drive(race([park((waker) => void slots.add(waker.slot)), yieldNow()]));
      await hostTurn();
    }
    expect(liveObjects() - before).toBeLessThan(3000);
    expect(slots.size).toBeLessThan(100);
  }, 30_000);
});

test("S8: cancelled waits on one pending promise do not pile up, and a later wait gets its value", async () => {
  const { promise, resolve } = Promise.withResolvers<string>();
  expect(await run(growthOfLosing(() => wait(promise)))).toBeLessThan(ROUNDS / 4);
  const waiters = [run(wait(promise)), run(wait(() => promise))];
  resolve("at last");
  expect(await Promise.all(waiters)).toEqual(["at last", "at last"]);
}, 30_000);

test("S8: nor do those on an instance of a Promise subclass", async () => {
  const pending = new (class extends Promise<never> {})(ignore);
  expect(await run(growthOfLosing(() => wait(pending)))).toBeLessThan(ROUNDS / 4);
}, 30_000);

test("T3: a promise whose own then calls back twice settles no other wait", async () => {
  let callBack: (value: string) => void = ignore;
  // biome-ignore lint/suspicious/noThenProperty: it is what this tests
  const odd = Object.defineProperty(Promise.resolve("first"), "then", {
    value(resolve: typeof callBack) {
      callBack = resolve;
      queueMicrotask(() => resolve("first"));
    },
  });
  expect(await run(wait(odd))).toBe("first");
  const { promise, resolve } = Promise.withResolvers<string>();
  const second = run(wait(promise));
  callBack("first again");
  resolve("second");
  expect(await second).toBe("second");
});

test("S8: a long-lived task does not collect the signals of its arms", async () => {
  const growth = await run(function* () {
    const before = liveObjects();
    for (let i = 0; i < ROUNDS; i++)
      yield* timeout(
        600_000,
        wait((signal) => signal.aborted),
      );
    yield* wait(hostTurn());
    liveObjects();
    yield* wait(hostTurn());
    return liveObjects() - before;
  });
  expect(growth).toBeLessThan(ROUNDS / 4);
}, 30_000);

test("S8: a loop that sleeps on a waker over and over does not grow", async () => {
  using loop = new RunLoop();
  const growth = await loop.run(function* () {
    const before = liveObjects();
    for (let i = 0; i < 5000; i++) yield* race([park(ignore), wait(hostTurn())]);
    return liveObjects() - before;
  });
  expect(growth).toBeLessThan(2500);
}, 30_000);

type Start = (work: Task<unknown>, options: { signal: AbortSignal }) => Promise<unknown>;

async function expectFlatOverOneSignal(start: Start) {
  const { signal } = new AbortController();
  const before = liveObjects();
  for (let batch = 0; batch < 100; batch++) {
    const runs = Array.from({ length: 1000 }, (_, i) => start(mixed(i), { signal }));
    expect(getEventListeners(signal, "abort").length).toBeLessThanOrEqual(1);
    const outcomes = await Promise.allSettled(runs);
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(500);
  }
  expect(getEventListeners(signal, "abort")).toHaveLength(0);
  await hostTurn();
  expect(liveObjects() - before).toBeLessThan(25_000);
  expect(signal.aborted).toBe(false);
}

test("S8: one signal over 100,000 runs that succeed, fail or time out", () => expectFlatOverOneSignal(run), 60_000);

test("S8: one signal over 100,000 scope.run calls, in a scope that stays open", async () => {
  await run(scope((tasks) => expectFlatOverOneSignal((work, options) => tasks.run(work, options))));
}, 60_000);
