import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import {
  all,
  Channel,
  defer,
  RunLoop,
  race,
  run,
  scope,
  sleep,
  suppressed,
  TimeoutError,
  task,
  timeout,
  UsageError,
  yieldNow,
} from "bun-cmp";
import { explore, simulate, trace } from "bun-cmp/testing";
import { readTrace, tracePaths } from "./read-trace.ts";

const newPath = tracePaths();

const relay = task(function* () {
  const channel = new Channel<number>();
  const consumer = task(function* () {
    return yield* channel.receive();
  });
  const producer = task(function* () {
    yield* sleep(1);
    yield* channel.send(42);
  });
  const [value] = yield* all([consumer(), producer()]);
  return value;
});

test.each(["run", "runSync"] as const)("under %s it has tasks, waits, turns, spawns and wakes", async (method) => {
  const path = newPath();
  using loop = new RunLoop();
  expect(await loop[method](trace(path, relay()))).toBe(42);
  const { spans, turns, arrows, threads, dropped } = readTrace(path);
  const spansOf = (name: string) => {
    const id = spans.find((span) => span.name === name)?.id2.local;
    return spans.filter((span) => span.id2.local === id).map((span) => span.name.replace(/#\d+/, "#"));
  };
  expect(spansOf("relay")).toEqual(["relay", "waits on all"]);
  expect(spansOf("consumer")).toEqual(["consumer", "waits on a value from Channel #"]);
  expect(spansOf("producer")).toContain("waits on a timer of 1 ms");
  expect(new Set(turns.map((turn) => turn.name))).toEqual(new Set(["relay", "consumer", "producer"]));
  expect(arrows().map(({ name, from, to }) => `${name} ${from?.name} > ${to?.name}`)).toEqual(
    expect.arrayContaining(["spawn relay > consumer", "spawn relay > producer", "wake producer > consumer"]),
  );
  expect(threads.length).toBe(1);
  expect(dropped).toBe(0);
});

test("it is written when the work fails, and when it is cancelled", async () => {
  const outcomes = (path: string) => readTrace(path).spans.flatMap((span) => span.args?.outcome ?? []);
  const error = new Error("boom");
  const failing = function* () {
    throw error;
  };
  const [failed, cancelled] = [newPath(), newPath()];
  await expect(run(trace(failed, all([sleep(1e9), failing])))).rejects.toBe(error);
  expect(outcomes(failed)).toEqual(["failed", "cancelled", "failed"]);
  await expect(run(timeout(1, trace(cancelled, sleep(1e9))))).rejects.toBeInstanceOf(TimeoutError);
  expect(outcomes(cancelled)).toEqual(["cancelled"]);
});

test("its buffer keeps the latest events, and counts the rest", async () => {
  const path = newPath();
  const busy = function* () {
    for (let turn = 0; turn < 10_000; turn++) yield* yieldNow();
  };
  await run(trace(path, busy, { maxEvents: 100 }));
  const { spans, turns, dropped } = readTrace(path);
  expect(spans.length + turns.length).toBe(100);
  expect(dropped).toBe(20_002 - 100);
  expect(spans[0]?.args).toEqual({ outcome: "returned", turns: 10_001 });
});

test("it holds only its own work, whose names stay text", async () => {
  const [outer, inner] = [newPath(), newPath()];
  const name = '"}]\n</script>\ud800';
  const named = scope(function* (tasks) {
    tasks.spawn(sleep(1), { name });
  });
  await run(trace(outer, all([relay(), trace(inner, named)])));
  const namesIn = (path: string) => readTrace(path).spans.map((span) => span.name);
  expect(namesIn(outer)).toEqual(expect.arrayContaining([name, "relay"]));
  expect(namesIn(inner)).toContain(name);
  expect(namesIn(inner)).not.toContain("relay");
});

test("S12: defer looks through it", async () => {
  const events: string[] = [];
  await simulate(function* () {
    yield* trace(newPath(), () => {
      defer(() => events.push("deferred"));
      return sleep(1);
    });
    events.push("traced");
  });
  expect(events).toEqual(["traced", "deferred"]);
});

test("S7: a traced receive in a race loses nothing", () => {
  const path = newPath();
  return explore(
    function* () {
      const [a, b] = [new Channel<number>(1), new Channel<number>(1)];
      a.trySend(1);
      b.trySend(2);
      yield* race([trace(path, a.receive()), b.receive()]);
      expect(a.size + b.size).toBe(1);
    },
    { runs: 20 },
  );
});

test("a bad path or limit fails before the work starts", async () => {
  let starts = 0;
  const work = task(function* () {
    starts++;
  });
  const path = newPath();
  await run(trace(path, sleep(0)));
  await expect(simulate(() => trace(dirname(path), work()))).rejects.toHaveProperty("syscall", "open");
  await expect(simulate(() => trace("", work()))).rejects.toBeInstanceOf(UsageError);
  await expect(simulate(() => trace(path, work(), { maxEvents: 0 }))).rejects.toBeInstanceOf(UsageError);
  expect(starts).toBe(0);
});

test.if(existsSync("/dev/full"))("S3: a failed write does not hide the work's own failure", async () => {
  const error = new Error("boom");
  const failing = function* () {
    throw error;
  };
  await expect(run(trace("/dev/full", failing))).rejects.toBe(error);
  expect(suppressed(error)).toEqual([expect.objectContaining({ code: "ENOSPC" })]);
});
