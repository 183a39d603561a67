import { expect, test } from "bun:test";
import { all, Pool, RunLoop, race, run, settle, sleep, transfer } from "bun-cmp";
import { trace } from "bun-cmp/testing";
import type jobs from "./fixtures/pool-jobs.ts";
import { readTrace, tracePaths } from "./read-trace.ts";

const TIMEOUT_MS = 60_000;
const CALLER = 1;
const newPath = tracePaths();
const newPool = (size: number) =>
  new Pool<typeof jobs>(new URL("./fixtures/pool-jobs.ts", import.meta.url), {
    size,
    killAfter: Infinity,
    data: sharedWord(),
  });
const sharedWord = () => new Int32Array(new SharedArrayBuffer(4));

/** Of the spans that are not on the caller's thread. */
function jobOutcomes(path: string) {
  const spans = readTrace(path).spans.filter((span) => span.tid !== CALLER && span.args?.outcome);
  return spans.map((span) => `${span.name} ${span.args.outcome}`);
}

test.each(["run", "runSync"] as const)(
  "under %s each Worker has a track, and a stolen job an arrow",
  async (method) => {
    await using pool = newPool(2);
    using loop = new RunLoop();
    const path = newPath();
    await loop[method](trace(path, pool.jobs.fork()));
    const { threads, arrows } = readTrace(path);
    expect(threads.map((thread) => thread.args.name).sort()).toEqual(["Tasks", "Worker", "Worker"]);
    const named = (name: string) => arrows().filter((arrow) => arrow.name === name);
    expect(named("job")).toMatchObject([{ from: { tid: CALLER }, to: { name: "fork" } }]);
    expect(named("steal")).toMatchObject([{ from: { tid: named("job")[0]?.to?.tid }, to: { name: "meet" } }]);
    expect(named("steal")[0]?.to?.tid).not.toBe(named("steal")[0]?.from?.tid);
    expect(named("subjob").length).toBe(pool.stats().completed - 1 - pool.stats().stolen);
  },
  TIMEOUT_MS,
);

test(
  "P2, P3: a traced job gets, gives and throws what any other does",
  async () => {
    await using pool = newPool(1);
    const path = newPath();
    const buffer = new ArrayBuffer(8);
    const started = sharedWord();
    await run(
      trace(path, function* () {
        expect(yield* pool.jobs.echo()).toEqual([]);
        expect(yield* pool.jobs.echo([1], undefined)).toEqual([[1], undefined]);
        expect(yield* pool.jobs.later(2)).toBe(2);
        expect((yield* pool.jobs.bounce(transfer(buffer, [buffer]))).byteLength).toBe(8);
        expect(buffer.detached).toBe(true);
        expect(yield* settle(pool.jobs.fail())).toMatchObject({ reason: expect.any(RangeError) });
        yield* race([
          pool.jobs.hang(started),
          function* () {
            while (Atomics.load(started, 0) === 0) yield* sleep(1);
          },
        ]);
      }),
    );
    expect(jobOutcomes(path)).toEqual([
      "echo returned",
      "echo returned",
      "later returned",
      "bounce returned",
      "fail failed",
      "hang cancelled",
    ]);
  },
  TIMEOUT_MS,
);

test(
  "traces that share a pool each get their own jobs, and an outer one gets them all",
  async () => {
    await using pool = newPool(2);
    const [outer, first, second] = [newPath(), newPath(), newPath()];
    const traced = trace(outer, all([trace(first, pool.jobs.echo()), trace(second, pool.jobs.later(1))]));
    await run(all([traced, settle(pool.jobs.fail())]));
    expect(jobOutcomes(first)).toEqual(["echo returned"]);
    expect(jobOutcomes(second)).toEqual(["later returned"]);
    expect(jobOutcomes(outer).sort()).toEqual(["echo returned", "later returned"]);
  },
  TIMEOUT_MS,
);

test(
  "a Worker's death leaves its earlier jobs, and the wait on its last",
  async () => {
    await using pool = newPool(1);
    const path = newPath();
    const work = function* () {
      yield* pool.jobs.echo();
      yield* pool.jobs.die();
    };
    await expect(run(trace(path, work))).rejects.toThrow("exited with code 3");
    expect(jobOutcomes(path)).toEqual(["echo returned"]);
    expect(readTrace(path).spans.map((span) => span.name)).toContain("waits on the job die");
  },
  TIMEOUT_MS,
);
