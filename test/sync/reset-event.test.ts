import { expect } from "bun:test";
import { all, defer, forEach, now, ResetEvent, scope, sleep, timeout } from "bun-cmp";
import { cancelAfter, expectTimeout, scenario, simulated } from "../support/scenario.ts";

scenario("a ResetEvent holds waiters until it is set, and again after a reset", function* () {
  const event = new ResetEvent();
  function* set() {
    yield* sleep(5);
    event.set();
  }
  yield* all([event.wait(), event.wait(), expectTimeout(timeout(1, event.wait())), set]);
  yield* event.wait();
  expect([event.isSet, now()]).toEqual([true, 5]);
  event.reset();
  expect(event.isSet).toBe(false);
  yield* expectTimeout(timeout(5, event.wait()));
});

simulated("a set wakes its waiters in order, even if a reset follows at once", function* ({ log }) {
  const event = new ResetEvent();
  function* waiter(name: string) {
    yield* event.wait();
    log.push(name);
  }
  yield* scope(function* (tasks) {
    tasks.spawn(timeout(5, forEach(["a", "b", "c"], waiter, { concurrency: 3 })));
    yield* sleep(1);
    event.set();
    event.reset();
  });
  expect(log).toEqual(["a", "b", "c"]);
});

simulated("a set does not disturb the cleanup of a waiter that was cancelled", function* () {
  const event = new ResetEvent();
  function* waiter() {
    defer(sleep(10));
    yield* event.wait();
  }
  function* set() {
    yield* sleep(5);
    event.set();
  }
  yield* all([cancelAfter(1, waiter), set]);
  expect(now()).toBe(11);
});
