import { expect, test } from "bun:test";
import {
  all,
  Channel,
  type Coroutine,
  defer,
  forEach,
  Mutex,
  map,
  race,
  run,
  scope,
  sleep,
  suppressed,
  suspend,
  type Task,
  task,
  timeout,
  use,
  yieldNow,
} from "bun-cmp";
import { Planned } from "../support/scenario.ts";

const DEPTH = 20_000;
const WIDTH = 50_000;

const nestings: Record<string, (inner: () => Task<unknown>) => Task<unknown>> = {
  scopes: (inner) => scope(inner),
  "spawned children": (inner) => scope((tasks) => tasks.spawn(inner).join()),
  timeouts: (inner) => timeout(1e9, inner),
  races: (inner) => race([inner, sleep(Infinity)]),
  all: (inner) => all([inner]),
  forEach: (inner) => forEach([0], inner),
  calls: (inner) => inner(),
};

for (const [name, nest] of Object.entries(nestings)) {
  test(`${name} nested very deep return, fail and unwind from the inside out`, async () => {
    let cleaned = 0;
    const level = task(function* (depth: number, leaf: () => Task<unknown>): Coroutine<void> {
      defer(() => {
        if (cleaned === depth) cleaned++;
      });
      yield* depth === 0 ? leaf() : nest(() => level(depth - 1, leaf));
    });
    const controller = new AbortController();
    const error = new Planned();
    const leaves = [
      () => use(new Mutex().lock()),
      () => suspend((_resolve, reject) => reject(error)),
      () => suspend(() => controller.abort("stop")),
    ];
    const outcomes: unknown[] = [];
    for (const leaf of leaves) {
      cleaned = 0;
      outcomes.push(await run(level(DEPTH, leaf), { signal: controller.signal }).catch((thrown) => thrown), cleaned);
    }
    expect(outcomes).toEqual([undefined, DEPTH + 1, error, DEPTH + 1, "stop", DEPTH + 1]);
  }, 60_000);
}

const spreads: Record<string, (arms: (() => Task<unknown>)[]) => Task<unknown>> = {
  scope: (arms) =>
    scope(function* (tasks) {
      for (const arm of arms) tasks.spawn(arm);
    }),
  all: (arms) => all(arms),
  race: (arms) => race(arms),
  map: (arms) => map(arms, (arm) => arm(), { concurrency: Infinity }),
};

for (const [name, spread] of Object.entries(spreads)) {
  test(`a very wide ${name} that waits on one channel is cancelled whole`, async () => {
    const channel = new Channel();
    const error = new Planned();
    let [started, cleaned] = [0, 0];
    const arm = task(function* () {
      defer(() => cleaned++);
      if (++started === WIDTH) throw error;
      yield* channel.receive();
    });
    await expect(run(spread(Array(WIDTH).fill(arm)))).rejects.toBe(error);
    expect([cleaned, channel.trySend("nobody waits")]).toEqual([WIDTH, false]);
  }, 60_000);
}

test("S3: every failure of a very wide tree is kept", async () => {
  const arm = task(function* (index: number) {
    throw { index };
  });
  const error = await run(all(Array.from({ length: WIDTH }, (_, index) => arm(index)))).catch((thrown) => thrown);
  expect([error, suppressed(error).length]).toEqual([{ index: 0 }, WIDTH - 1]);
}, 60_000);

test("S7: a very wide race of ready receives takes one item", async () => {
  const channel = new Channel<number>(Infinity);
  for (let item = 0; item < WIDTH; item++) channel.trySend(item);
  const arm = task(function* () {
    defer(yieldNow());
    return yield* channel.receive();
  });
  expect([await run(race(Array(WIDTH).fill(arm))), channel.size]).toEqual([0, WIDTH - 1]);
}, 60_000);
