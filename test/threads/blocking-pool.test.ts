import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { all, BlockingPool, scope, sleep, UsageError } from "bun-cmp";
import { drivers } from "../core/support.ts";
import { fixture, rigged, TIMEOUT_MS, until } from "./support.ts";

setDefaultTimeout(TIMEOUT_MS);

describe.each(drivers)("under %s", (_name, drive) => {
  test("it starts no thread before a call, and no second for calls in a row", async () => {
    await using rig = rigged({ isBlocking: true });
    expect(rig.pool.stats().workers).toBe(0);
    await drive(function* () {
      for (let call = 0; call < 500; call++) yield* rig.jobs.echo(call);
    });
    expect(rig.pool.stats().workers).toBe(1);
  });

  test("it grows to its cap, one job a thread, and delays neither the loop nor a Pool", async () => {
    await using blocking = rigged({ isBlocking: true, size: 5 });
    await using other = rigged({ size: 1 });
    const threads = await drive(
      scope(function* (children) {
        const calls = children.spawn(all(Array.from({ length: 8 }, () => blocking.jobs.block(0))));
        for (let count = 0; count < 5; count++) yield* blocking.hear("at gate 0");
        yield* sleep(1);
        expect(yield* other.jobs.echo("free")).toBe("free");
        expect(blocking.pool.stats()).toMatchObject({ workers: 5, running: 5, queued: 3 });
        blocking.open(0);
        return yield* calls.join();
      }),
    );
    expect(new Set(threads).size).toBe(5);
  });

  test("it grows for subjobs too", async () => {
    await using rig = rigged({ isBlocking: true });
    await drive(
      scope(function* (children) {
        children.spawn(rig.jobs.blockInSubjobs(3));
        for (let count = 0; count < 3; count++) yield* rig.hear("at gate 0");
        rig.open(0);
      }),
    );
  });

  test("it retires an idle thread, with its teardown, and starts another when needed", async () => {
    await using rig = rigged({ isBlocking: true, idleTimeout: 20 }, { tellHooks: true });
    await drive(function* () {
      const first = yield* rig.jobs.thread();
      yield* rig.hear("setup");
      yield* rig.hear("teardown");
      yield* until(() => rig.pool.stats().workers === 0);
      expect(yield* rig.jobs.thread()).not.toBe(first);
    });
  });

  test("P4: a call that meets a retiring thread is still served", async () => {
    await using rig = rigged({ isBlocking: true, size: 1, idleTimeout: 1 });
    await drive(function* () {
      for (let call = 0; call < 12; call++) {
        expect(yield* rig.jobs.echo(call)).toBe(call);
        yield* sleep(call % 4);
      }
    });
  });
});

test("it refuses a concurrency above one", () => {
  expect(() => new BlockingPool(fixture("jobs"), { concurrency: 2 })).toThrow(UsageError);
});
