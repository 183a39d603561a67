import { expect } from "bun:test";
import {
  all,
  allSettled,
  any,
  CancelledError,
  forEach,
  map,
  now,
  pipeline,
  race,
  scope,
  settle,
  shield,
  sleep,
  suppressed,
  type Task,
  task,
  timeout,
  UsageError,
  use,
  type Work,
  wait,
  yieldNow,
} from "bun-cmp";
import {
  bad,
  cancelAfter,
  expectTimeout,
  expectUsageError,
  failureOf,
  Planned,
  type Resource,
  scenario,
  simulated,
} from "../support/scenario.ts";

scenario("S1: a scope ends only after its children and their cleanup", function* (world) {
  const value = yield* scope(function* (tasks) {
    tasks.spawn(world.job("slow", { ms: 10, cleanupMs: 5 }));
    tasks.spawn(world.job("quick", { ms: 1 }));
    return 7;
  });
  expect([value, now()]).toEqual([7, 15]);
  expect(world.log).toEqual(["quick done", "quick cleaned", "slow done", "slow cleaned"]);
});

const endsEarly: Record<string, (quick: Work<unknown>, slow: Work<unknown>) => Task<unknown>> = {
  all: (quick, slow) => all([quick, slow]),
  race: (quick, slow) => race([quick, slow]),
  any: (quick, slow) => any([() => settle(quick), slow]),
  allSettled: (quick, slow) => race([quick, allSettled([slow])]),
  timeout: (_quick, slow) => timeout(1, slow),
  scope: (quick, slow) => scope((tasks) => tasks.spawn(slow) && tasks.spawn(quick).join()),
  map: (quick, slow) => map([quick, slow], (work) => all([work]), { concurrency: 2 }),
  forEach: (quick, slow) => forEach([quick, slow], (work) => all([work]), { concurrency: 2 }),
  pipeline: (quick, slow) => pipeline([quick, slow], (work) => all([work]), String, { concurrency: 2 }),
};
for (const [name, combine] of Object.entries(endsEarly)) {
  scenario(`S1: ${name} waits for the cleanup of what it cancels`, function* (world) {
    const quick = () => world.job("quick", { ms: 1, fails: new Planned() });
    yield* settle(combine(quick, () => world.job("slow", { ms: 100, cleanupMs: 20 })));
    expect([world.live, now(), world.log.at(-1)]).toEqual([0, 21, "slow cleaned"]);
  });
}

scenario("S1: when a TimeoutError is caught, the slow cleanup is done and the lock is free", function* (world) {
  const mutex = world.mutex();
  const work = timeout(5, function* () {
    yield* use(mutex.lock());
    yield* world.job("holder", { ms: 100, cleanupMs: 50 });
  });
  yield* expectTimeout(work, 55);
  using lock = mutex.tryLock();
  expect(lock).toBeDefined();
  expect(world.log).toEqual(["holder cleaned"]);
});

simulated("S2: children are queued at spawn, and start in spawn order", function* ({ log }) {
  yield* scope(function* (tasks) {
    for (const name of ["a", "b", "c"])
      tasks.spawn(function* () {
        log.push(name);
      });
    log.push("body");
  });
  expect(log).toEqual(["body", "a", "b", "c"]);
});

scenario("S2: a child that is cancelled before it starts still runs to its first wait", function* (world) {
  const own = task(function* (handed: Resource) {
    yield* use(handed);
    yield* yieldNow();
    world.log.push("went on");
  });
  yield* scope(function* (tasks) {
    tasks.spawn(own(world.resource())).cancel();
    tasks.background(own(world.resource()));
    tasks.cancelChildren();
    tasks.spawn(own(world.resource()));
  });
  expect(world.log).toEqual([]);
});

scenario("S2: a combinator in a cancelled task starts its children, then unwinds", function* (world) {
  yield* cancelAfter(1, function* () {
    yield* shield(sleep(5));
    yield* all([world.job("a"), race([world.job("b"), timeout(9, world.job("c"))])]);
    world.log.push("went on");
  });
  expect(world.log.toSorted()).toEqual(["a cleaned", "b cleaned", "c cleaned"]);
});

simulated("S2: a scope that has ended starts nothing", function* (world) {
  const ended = yield* scope(function* (tasks) {
    return tasks;
  });
  const late = () => world.job("late");
  expect(() => ended.spawn(late)).toThrow(UsageError);
  expect(() => ended.background(late)).toThrow(/scope has ended/);
  yield* expectUsageError(() => wait(ended.run(late)), /scope has ended/);
  expect(world.log).toEqual([]);
});

scenario("a child can spawn siblings after the body has returned", function* (world) {
  yield* scope(function* (tasks) {
    tasks.spawn(function* () {
      yield* sleep(5);
      tasks.spawn(world.job("sibling", { ms: 5 }));
    });
  });
  expect(world.log).toEqual(["sibling done", "sibling cleaned"]);
});

scenario("a background child is cancelled once the body and the spawned children are done", function* (world) {
  yield* scope(function* (tasks) {
    tasks.background(world.job("heartbeat", { ms: Infinity, cleanupMs: 3 }));
    tasks.spawn(sleep(10));
    yield* sleep(2);
  });
  expect([now(), world.log]).toEqual([13, ["heartbeat cleaned"]]);
});

scenario("a background child's failure fails the scope", function* (world) {
  const error = new Planned();
  const work = scope(function* (tasks) {
    tasks.background(world.job("heartbeat", { ms: 1, fails: error }));
    yield* sleep(100);
  });
  expect([yield* failureOf(work), now()]).toEqual([error, 1]);
});

scenario("cancelChildren cancels present and future children, and the body goes on", function* (world) {
  const value = yield* scope(function* (tasks) {
    tasks.spawn(world.job("present", { ms: 10 }));
    yield* sleep(1);
    tasks.cancelChildren();
    tasks.spawn(world.job("future", { ms: 10 }));
    return yield* world.job("body", { ms: 20 });
  });
  expect(value).toBe("body");
  expect(world.log.filter((line) => line.endsWith("done"))).toEqual(["body done"]);
});

scenario("onError takes a failure in place of the scope, and can start a replacement", function* (world) {
  const error = new Planned();
  const seen: unknown[] = [];
  yield* scope(function* (tasks) {
    const onError = (thrown: unknown) => {
      seen.push(thrown);
      tasks.spawn(world.job("replacement", { ms: 5 }));
    };
    tasks.spawn(world.job("bad", { ms: 1, fails: error }), { onError });
  });
  expect(seen).toEqual([error]);
  expect(world.log).toContain("replacement done");
});

simulated("an onError that throws fails the scope, and keeps the child's failure", function* (world) {
  const failing = (fails: unknown, thrown: unknown) =>
    scope(function* (tasks) {
      tasks.spawn(world.job("bad", { fails }), {
        onError: () => {
          throw thrown;
        },
      });
    });
  const [first, second] = [new Planned("child"), new Planned("handler")];
  expect(yield* failureOf(failing(first, second))).toBe(second);
  expect(suppressed(second)).toEqual([first]);
  expect(yield* failureOf(failing("rethrown", "rethrown"))).toBe("rethrown");
});

scenario("join gives the value to any number of joiners, before and after the end", function* (world) {
  yield* scope(function* (tasks) {
    const child = tasks.spawn(world.job("child", { ms: 5, cleanupMs: 1 }));
    yield* expectTimeout(timeout(1, child.join()));
    expect(child.done).toBe(false);
    expect(yield* all([child.join(), child.join()])).toEqual(["child", "child"]);
    child.cancel();
    expect([child.done, yield* child.join(), now()]).toEqual([true, "child", 6]);
  });
});

scenario("join throws CancelledError after a cancelled child's cleanup, or the child's own error", function* (world) {
  const error = new Planned();
  yield* scope(function* (tasks) {
    const cancelled = tasks.spawn(world.job("child", { ms: 50, cleanupMs: 5 }));
    cancelled.cancel();
    expect(yield* failureOf(cancelled.join())).toBeInstanceOf(CancelledError);
    expect(now()).toBe(5);
    const failed = tasks.spawn(world.job("bad", { fails: error }), { onError() {} });
    expect(yield* failureOf(failed.join())).toBe(error);
  });
});

simulated("Scope.run gives each outcome to its promise, and leaves the scope alone", function* (world) {
  const error = new Planned();
  const controller = new AbortController();
  const outcomes = yield* scope(function* (tasks) {
    const settled = Promise.allSettled([
      tasks.run(world.job("good", { ms: 5 })),
      tasks.run(world.job("bad", { fails: error })),
      tasks.run(world.job("aborted", { ms: 50 }), { signal: controller.signal }),
      tasks.run(world.job("cancelled", { ms: 50 })),
    ]);
    controller.abort("reason");
    yield* sleep(10);
    tasks.cancelChildren();
    return settled;
  });
  expect(yield* wait(outcomes)).toEqual([
    { status: "fulfilled", value: "good" },
    { status: "rejected", reason: error },
    { status: "rejected", reason: "reason" },
    { status: "rejected", reason: expect.any(CancelledError) },
  ]);
});

simulated("edge: a scope that is cancelled while children run unwinds, and drops its body's value", function* (world) {
  yield* cancelAfter(5, function* () {
    yield* scope(function* (tasks) {
      tasks.spawn(world.job("child", { ms: 100 }));
      return world.resource();
    });
    world.log.push("went on");
  });
  expect(world.log).toEqual(["child cleaned"]);
});

simulated("a scope's body may be async, or return a Task", function* (world) {
  expect(yield* scope((tasks) => tasks.spawn(world.job("a")).join())).toBe("a");
  expect(yield* scope(async (tasks) => await tasks.run(world.job("b")))).toBe("b");
});

simulated("a scope refuses what is not work", function* () {
  yield* expectUsageError(() => scope(bad(42)), /must be a function/);
  yield* scope(function* (tasks) {
    expect(() => tasks.spawn(bad(Promise.resolve()))).toThrow(/Wrap a promise in wait/);
    expect(() => tasks.spawn(bad(undefined))).toThrow(UsageError);
    expect(() => tasks.spawn(yieldNow, { onError: bad("log") })).toThrow(/onError must be a function/);
  });
});
