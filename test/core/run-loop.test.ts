import { describe, expect, test } from "bun:test";
import {
  all,
  defer,
  park,
  RunLoop,
  run,
  scope,
  settle,
  sleep,
  suspend,
  task,
  timeout,
  UsageError,
  type Waker,
  wait,
  wake,
  yieldNow,
} from "bun-cmp";
import { drivers, failureOf, forever, hostTurn } from "./support.ts";

const answer = task(function* () {
  yield* yieldNow();
  return 42;
});

describe.each(drivers)("under %s", (_name, drive) => {
  test("L1: a root is a Task, a generator function or a function that returns a Task", async () => {
    const generator = function* () {
      return yield* answer();
    };
    expect([await drive(answer()), await drive(generator), await drive(() => answer())]).toEqual([42, 42, 42]);
  });

  test("L1: the root's error is thrown", async () => {
    const failure = new Error("root");
    const late = function* () {
      yield* sleep(1);
      throw failure;
    };
    const early = () => {
      throw failure;
    };
    expect(await failureOf(drive(late))).toBe(failure);
    expect(await failureOf(drive(early))).toBe(failure);
  });

  test("L1: a bad root or option is refused, and the loop stays usable", async () => {
    using loop = new RunLoop();
    const refused = async (work: unknown, options?: unknown) => {
      const error = await failureOf(drive(work as never, options as never, loop));
      expect(error).toBeInstanceOf(UsageError);
      return error.message;
    };
    expect(await refused(undefined)).toContain("undefined");
    expect(await refused(Promise.resolve())).toContain("wait()");
    expect(await refused((function* () {})())).toContain("task()");
    expect(await refused(answer(), { signal: new AbortController() })).toContain("AbortSignal");
    expect(await refused(answer(), null)).toContain("null");
    expect(await refused(answer(), new AbortController().signal)).toContain("{ signal }");
    expect(await drive(answer(), {}, loop)).toBe(42);
  });

  test("L2: a loop is reused after a value and after a failure, with one Scheduler", async () => {
    using loop = new RunLoop();
    const { scheduler } = loop;
    const fails = function* () {
      yield* scheduler.schedule();
      throw new Error("failed");
    };
    for (let round = 0; round < 3; round++) {
      expect((await failureOf(drive(fails, {}, loop))).message).toBe("failed");
      expect(await drive(answer(), {}, loop)).toBe(42);
      await drive(sleep(1), {}, loop);
    }
    expect(loop.scheduler).toBe(scheduler);
  });

  test("L2: a nested run is refused, and leaves the first run and its own root alone", async () => {
    using loop = new RunLoop();
    const refusedRoot = answer();
    let nested!: Promise<Error>;
    const root = function* () {
      expect(() => loop.runSync(refusedRoot)).toThrow(UsageError);
      nested = failureOf(loop.run(refusedRoot));
      yield* loop.scheduler.schedule();
      return yield* refusedRoot;
    };
    expect(await drive(root, {}, loop)).toBe(42);
    expect(await nested).toBeInstanceOf(UsageError);
  });

  test("L2: another loop can block inside a task, which then goes on", async () => {
    const log: string[] = [];
    await drive(function* () {
      defer(() => log.push("outer cleanup"));
      new RunLoop().runSync(function* () {
        defer(() => log.push("inner cleanup"));
        yield* sleep(1);
      });
      defer(() => log.push("later cleanup"));
      log.push(`${yield* answer()}`);
    });
    expect(log).toEqual(["inner cleanup", "42", "later cleanup", "outer cleanup"]);
  });

  test("L2: a closed loop refuses to run", async () => {
    const loop = new RunLoop();
    loop.close();
    loop.close();
    expect((await failureOf(drive(answer(), {}, loop))).message).toContain("closed");
  });

  test("closing a running loop cancels its root, which fails after its cleanup", async () => {
    const loop = new RunLoop();
    const log: string[] = [];
    const root = function* () {
      defer(function* () {
        yield* sleep(1);
        log.push("cleaned");
      });
      loop.close();
      yield* forever();
    };
    expect((await failureOf(drive(root, {}, loop))).message).toContain("closed during a run");
    expect(log).toEqual(["cleaned"]);
  });

  test("L3: schedule() and yieldNow() always suspend, to the back of one FIFO queue", async () => {
    using loop = new RunLoop();
    let log = "";
    const take = task(function* (name: string) {
      for (let turn = 0; turn < 3; turn++) {
        log += name;
        yield* turn % 2 ? yieldNow() : loop.scheduler.schedule();
      }
    });
    const root = scope(function* (tasks) {
      for (const name of "abc") tasks.spawn(take(name));
    });
    await drive(root, {}, loop);
    expect(log).toBe("abcabcabc");
  });

  test("L3: wakes and local wakeups keep their order in that one queue", async () => {
    const order: number[] = [];
    const resumers: (() => void)[] = [];
    const waiter = task(function* (id: number) {
      if (id % 2) yield* park((waker) => void resumers.push(() => wake(waker)));
      else yield* suspend<void>((resolve) => void resumers.push(resolve));
      order.push(id);
    });
    await drive(
      scope(function* (tasks) {
        for (let id = 0; id < 6; id++) tasks.spawn(waiter(id));
        yield* yieldNow();
        for (const id of [3, 0, 5, 1, 4, 2]) resumers[id]?.();
      }),
    );
    expect(order).toEqual([3, 0, 5, 1, 4, 2]);
  });

  test("T4: 100,000 schedules", async () => {
    using loop = new RunLoop();
    const root = function* () {
      let turns = 0;
      for (; turns < 100_000; turns++) yield* loop.scheduler.schedule();
      return turns;
    };
    expect(await drive(root, {}, loop)).toBe(100_000);
  }, 60_000);

  test("L4: Workers wake tasks, which go on on the loop's own thread", async () => {
    const workers = [0, 1].map(() => new Worker(new URL("./waker.worker.ts", import.meta.url)));
    const ask = task(function* (worker: Worker) {
      for (let code = -100; code < 100; code++) {
        expect(yield* park((waker) => worker.postMessage({ waker, code }))).toBe(code);
      }
      return Bun.isMainThread;
    });
    try {
      expect(await drive(all(workers.map((worker) => ask(worker))))).toEqual([true, true]);
    } finally {
      for (const worker of workers) worker.terminate();
    }
  }, 60_000);

  test("L4: a wake only enqueues", async () => {
    const log: string[] = [];
    await drive(
      scope(function* (tasks) {
        const waker = yield* suspend<Waker>((resolve) => {
          tasks.spawn(function* () {
            yield* park(resolve);
            log.push("woken");
          });
        });
        wake(waker);
        log.push("waker");
      }),
    );
    expect(log).toEqual(["waker", "woken"]);
  });

  test("L5: a Scheduler throws at the yield* before its run, after it and after close", async () => {
    const other = new RunLoop();
    const attempt = () => {
      const turn = other.scheduler.schedule();
      return drive(function* () {
        try {
          yield* turn;
        } catch (error) {
          return String(error);
        }
      });
    };
    expect(await attempt()).toMatch(/^UsageError.*not running/);
    await drive(other.scheduler.schedule(), {}, other);
    expect(await attempt()).toMatch(/^UsageError.*not running/);
    other.close();
    expect(await attempt()).toMatch(/^UsageError.*closed/);
  });

  test("L5: a Scheduler that an inner runSync blocks throws, and works again after it", async () => {
    using outer = new RunLoop();
    const root = function* () {
      expect(() => new RunLoop().runSync(outer.scheduler.schedule())).toThrow(/blocked by an inner runSync/);
      yield* outer.scheduler.schedule();
      return "alive";
    };
    expect(await drive(root, {}, outer)).toBe("alive");
  });
});

test("L1: runSync needs no turn of the event loop, not even a microtask", () => {
  let turned = false;
  queueMicrotask(() => {
    turned = true;
  });
  expect(new RunLoop().runSync(all([answer(), sleep(2)]))).toEqual([42, undefined]);
  expect(turned).toBe(false);
});

test("L2: a concurrent run is refused, and leaves the first alone", async () => {
  using loop = new RunLoop();
  const gate = Promise.withResolvers<string>();
  const first = loop.run(wait(gate.promise));
  await hostTurn();
  expect(await failureOf(loop.run(answer()))).toBeInstanceOf(UsageError);
  expect(() => loop.runSync(answer())).toThrow(UsageError);
  gate.resolve("first");
  expect(await first).toBe("first");
});

test("L2: one loop alternates between run and runSync", async () => {
  using loop = new RunLoop();
  const wakeSelf = () => park((waker) => void wake(waker, 7));
  for (let round = 0; round < 50; round++) {
    expect(await loop.run(park((waker) => void setImmediate(() => wake(waker, round))))).toBe(round);
    if (round % 2) await hostTurn();
    expect(loop.runSync(all([wakeSelf(), sleep(0)]))[0]).toBe(7);
  }
});

test("L2: the shared loop takes nested and concurrent roots, and one's failure is its own", async () => {
  const nested = run(function* () {
    return yield* wait(run(answer()));
  });
  const failed = failureOf(run(wait(Promise.reject(new Error("alone")))));
  expect(await Promise.all([nested, run(answer()), run(answer())])).toEqual([42, 42, 42]);
  expect((await failed).message).toBe("alone");
});

test("a root on an idle loop runs to its first wait inside the call", async () => {
  using loop = new RunLoop();
  for (let round = 0; round < 200; round++) {
    const log: string[] = [];
    const done = loop.run(function* () {
      log.push("started");
      if (round % 2) yield* yieldNow();
    });
    expect(log).toEqual(["started"]);
    await done;
  }
});

test("a new root queues behind a ready task, and runs neither inside the call", async () => {
  const log: string[] = [];
  const { promise, resolve } = Promise.withResolvers<Waker>();
  const parked = run(function* () {
    yield* park(resolve);
    log.push("parked");
  });
  const waker = await promise;
  for (let turn = 0; turn < 3; turn++) await hostTurn();
  wake(waker);
  const started = run(function* () {
    log.push("new");
  });
  expect(log).toEqual([]);
  await Promise.all([parked, started]);
  expect(log).toEqual(["parked", "new"]);
});

describe("across two loops", () => {
  test("L5: a visitor waits its turn in the other loop's queue", async () => {
    using host = new RunLoop();
    const log: string[] = [];
    let nudge!: () => void;
    let finish!: () => void;
    const hosting = host.run(function* () {
      yield* suspend<void>((resolve) => {
        nudge = resolve;
      });
      log.push("host");
      yield* suspend<void>((resolve) => {
        finish = resolve;
      });
    });
    await run(function* () {
      yield* sleep(1);
      nudge();
      yield* host.scheduler.schedule();
      log.push("visitor");
    });
    finish();
    await hosting;
    expect(log).toEqual(["host", "visitor"]);
  });

  /** A run on `host` whose root ends at its next turn once `finish` is called. */
  function hostUntilFinished(host: RunLoop) {
    let finish!: () => void;
    const hosting = host.run(
      suspend<void>((resolve) => {
        finish = resolve;
      }),
    );
    return { hosting, finish };
  }

  test("L6: a root that ends with foreign work queued fails, as does that work, and the loop stays usable", async () => {
    using host = new RunLoop();
    const { hosting, finish } = hostUntilFinished(host);
    const visiting = run(function* () {
      finish();
      yield* host.scheduler.schedule();
    });
    for (const error of await Promise.all([failureOf(hosting), failureOf(visiting)])) {
      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toContain("does not own");
    }
    expect(host.runSync(answer())).toBe(42);
    expect(await host.run(answer())).toBe(42);
  });

  test("L6: a visitor that was cancelled is no longer queued work", async () => {
    using host = new RunLoop();
    const { hosting, finish } = hostUntilFinished(host);
    const controller = new AbortController();
    finish();
    const visiting = failureOf(run(host.scheduler.schedule(), { signal: controller.signal }));
    controller.abort("left");
    expect<unknown>(await Promise.all([visiting, hosting])).toEqual(["left", undefined]);
  });

  test("L6: the shared loop is exempt", async () => {
    const longer = run(function* () {
      for (let turn = 0; turn < 10; turn++) yield* yieldNow();
      return "longer";
    });
    expect(await Promise.all([run(answer()), longer])).toEqual([42, "longer"]);
  });
});

describe("L9: under runSync", () => {
  const needsEventLoop = [() => wait(Promise.resolve()), () => wait(() => Promise.resolve()), async () => {}];
  test.each(needsEventLoop)("a promise throws and names run (%#)", (work) => {
    const outcome = new RunLoop().runSync(settle(timeout(60_000, work)));
    expect(outcome).toEqual({ status: "rejected", reason: expect.any(UsageError) });
    expect(String((outcome as PromiseRejectedResult).reason)).toContain("Use run instead");
  });

  test("wait() does not call its function", () => {
    let called = false;
    const work = wait(async () => {
      called = true;
    });
    expect(() => new RunLoop().runSync(work)).toThrow(UsageError);
    expect(called).toBe(false);
  });

  test("suspend works, resolved by another task", () => {
    let resolve!: (value: number) => void;
    const waiter = suspend<number>((given) => {
      resolve = given;
    });
    const resolver = function* () {
      yield* sleep(1);
      resolve(5);
    };
    expect(new RunLoop().runSync(all([waiter, resolver]))[0]).toBe(5);
  });

  test("an outer task may wait on promises again afterwards", async () => {
    const value = await run(function* () {
      new RunLoop().runSync(yieldNow());
      return yield* wait(Promise.resolve(1));
    });
    expect(value).toBe(1);
  });
});
