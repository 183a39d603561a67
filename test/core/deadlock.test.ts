import { describe, expect, test } from "bun:test";
import {
  all,
  Channel,
  type Child,
  DeadlockError,
  defer,
  ResetEvent,
  RunLoop,
  run,
  scope,
  settle,
  shield,
  sleep,
  suppressed,
  suspend,
  TimeoutError,
  task,
  timeout,
  yieldNow,
} from "bun-cmp";
import { drivers, failureOf, forever } from "./support.ts";

function thrownBy(loop: RunLoop, work: Parameters<RunLoop["runSync"]>[0]): Error {
  try {
    loop.runSync(work);
  } catch (error) {
    return error as Error;
  }
  throw new Error("Expected a failure.");
}

describe.each(drivers)("under %s", (_name, drive) => {
  test.each([1, 2, 5])("L10: a join cycle of %d is reported with the tree, even under a timeout", async (length) => {
    const cycle = scope(function* (tasks) {
      const children: Child<unknown>[] = [];
      for (let i = 0; i < length; i++) {
        const next = () => (children[(i + 1) % length] as Child<unknown>).join();
        children.push(tasks.spawn(() => timeout(2000, next), { name: `link-${i}` }));
      }
    });
    const error = await failureOf(drive(timeout(2000, cycle)));
    expect(error).toBeInstanceOf(DeadlockError);
    for (let i = 0; i < length; i++) expect(error.message).toContain(`link-${i}`);
  });

  test("L10: a child that joins its own ancestor is a cycle", async () => {
    const cycle = scope(function* (tasks) {
      const ancestor: Child<unknown> = tasks.spawn(() => all([() => ancestor.join()]));
    });
    expect(await failureOf(drive(timeout(2000, cycle)))).toBeInstanceOf(DeadlockError);
  });

  test("L10: a diamond of joins is no cycle", async () => {
    const diamond = scope(function* (tasks) {
      const base = tasks.spawn(sleep(1));
      const [left, right] = [tasks.spawn(base.join()), tasks.spawn(base.join())];
      return yield* tasks.spawn(all([left.join(), right.join()])).join();
    });
    expect(await drive(diamond)).toHaveLength(2);
  });

  test("L10: a pending timer is no deadlock", async () => {
    expect(await failureOf(drive(timeout(2, forever())))).toBeInstanceOf(TimeoutError);
  });
});

describe("under runSync", () => {
  test("L10: a loop where all wait fails with the tree, past any catch, after cleanup, and is reusable", () => {
    using loop = new RunLoop();
    const log: string[] = [];
    const starving = task(function* starving() {
      defer(function* () {
        yield* sleep(1);
        log.push("cleaned");
      });
      yield* settle(new Channel().receive());
      log.push("went on");
    });
    const error = thrownBy(loop, all([starving(), sleep(Infinity)]));
    expect(error).toBeInstanceOf(DeadlockError);
    expect(error.message).toContain("starving");
    expect(log).toEqual(["cleaned"]);
    loop.runSync(yieldNow());
  });

  test("L10: a deadlock in a shield or a defer ends too, and the other cleanups run", () => {
    const log: string[] = [];
    const error = thrownBy(new RunLoop(), function* () {
      defer(() => log.push("first"));
      for (let i = 0; i < 300; i++) defer(forever());
      yield* shield(forever());
    });
    expect(error).toBeInstanceOf(DeadlockError);
    expect(log).toEqual(["first"]);
  });

  test("L10: cleanup that catches the error and waits again is given up on, and can no longer be woken", () => {
    using loop = new RunLoop();
    const event = new ResetEvent();
    const stubborn = shield(function* () {
      for (;;) yield* settle(event.wait());
    });
    expect(thrownBy(loop, stubborn)).toBeInstanceOf(DeadlockError);
    event.set();
    loop.runSync(yieldNow());
  });

  test("L10: a cancellation callback that throws meanwhile is not lost, and the loop is reusable", () => {
    using loop = new RunLoop();
    const failure = new Error("callback");
    const stuck = suspend(() => () => {
      throw failure;
    });
    const error = thrownBy(loop, shield(stuck));
    expect(error).toBeInstanceOf(DeadlockError);
    expect([error, ...suppressed(error)].flatMap(suppressed)).toContain(failure);
    loop.runSync(yieldNow());
  });
});

test("L10: under run, a callback may still send or set, so waiting is no deadlock", async () => {
  const channel = new Channel<string>(1);
  const event = new ResetEvent();
  setTimeout(() => {
    channel.trySend("late");
    event.set();
  }, 5);
  expect((await run(all([channel.receive(), event.wait()])))[0]).toBe("late");
});
