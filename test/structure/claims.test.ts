import { expect, test } from "bun:test";
import {
  all,
  allSettled,
  any,
  Channel,
  defer,
  map,
  now,
  pipeline,
  race,
  scope,
  settle,
  shield,
  sleep,
  type Task,
  task,
  timeout,
  use,
  yieldNow,
} from "bun-cmp";
import { simulate } from "bun-cmp/testing";
import {
  after,
  expectTimeout,
  failureOf,
  Planned,
  resource,
  scenario,
  simulated,
  type World,
} from "../support/scenario.ts";

function filled<T>(...items: T[]): Channel<T> {
  const channel = new Channel<T>(Infinity);
  for (const item of items) channel.trySend(item);
  return channel;
}

/** Takes an item, then holds its claim through a slow cleanup. */
const slowTake = task(function* <T>(channel: Channel<T>, cleanup: () => Task<unknown> = () => sleep(10)) {
  defer(cleanup);
  return yield* channel.receive();
});

/** Gives a list for received items, and checks that those and the channels' own add up to `total`. */
function ledger(world: World, total: number, ...channels: Channel<string>[]): string[] {
  const received: string[] = [];
  world.atEnd(() => expect(channels.reduce((sum, each) => sum + each.size, received.length)).toBe(total));
  return received;
}

scenario("S7: a race of receives takes one item", function* (world) {
  const [a, b] = [filled("a"), filled("b")];
  const received = ledger(world, 2, a, b);
  received.push(yield* race([a.receive(), b.receive()]));
  received.push(yield* any([timeout(5, a.receive()), timeout(5, b.receive())]));
  expect(received.toSorted()).toEqual(["a", "b"]);
});

scenario("S7: an item that arrives as nested timeouts expire is received or stays", function* (world) {
  const channel = new Channel<string>(1);
  let total = 0;
  world.atEnd(() => expect(channel.size).toBe(total));
  yield* scope(function* (tasks) {
    tasks.spawn(function* () {
      yield* sleep(5);
      if (channel.trySend("item")) total++;
    });
    const outcome = yield* settle(timeout(5, race([timeout(5, channel.receive()), sleep(9)])));
    if (outcome.status === "fulfilled") total--;
  });
});

simulated("S7: a wake only reserves, and a waiter cancelled before it resumes passes that on", function* () {
  const channel = new Channel<string>(1);
  yield* scope(function* (tasks) {
    const [first, second] = [tasks.spawn(channel.receive()), tasks.spawn(channel.receive())];
    yield* sleep(1);
    channel.trySend("item");
    expect(channel.tryReceive()).toBeUndefined();
    first.cancel();
    expect(yield* timeout(5, second.join())).toBe("item");
  });
});

scenario("S7: a take claims its race through slow cleanup, so no rival takes or wins", function* (world) {
  const [a, b] = [filled("a"), filled("b")];
  const received = ledger(world, 2, a, b);
  const winner = yield* race([slowTake(a), after(1, () => b.receive()), sleep(2)]);
  if (winner) received.push(winner);
  expect([received, b.size, now()]).toEqual([["a"], 1, 10]);
});

scenario("S7: a take claims every enclosing race and timeout", function* (world) {
  const channel = filled("item");
  const received = ledger(world, 1, channel);
  const inner = scope(() => timeout(3, race([slowTake(channel), sleep(1)])));
  const winner = yield* timeout(4, race([inner, sleep(2), timeout(5, sleep(99))]));
  if (winner) received.push(winner);
  expect(received).toEqual(["item"]);
});

scenario("S7: a claim outlasts cleanup that itself takes and waits under a timeout", function* (world) {
  const [channel, mutex] = [filled("item"), world.mutex()];
  const received = ledger(world, 1, channel);
  function* flush() {
    using _lock = yield* mutex.lock();
    yield* sleep(10);
  }
  const winner = yield* race([slowTake(channel, () => timeout(50, flush)), sleep(1)]);
  if (winner) received.push(winner);
  expect(received).toEqual(["item"]);
});

simulated("S7: an arm that waits again gives up its claim", function* (world) {
  const mutex = world.mutex();
  const holdsThrough = task(function* (again: () => Task<void>) {
    using _lock = yield* mutex.lock();
    yield* again();
  });
  yield* expectTimeout(
    timeout(
      5,
      holdsThrough(() => sleep(99)),
    ),
    5,
  );
  expect(yield* race([holdsThrough(() => sleep(99)), after(1, () => filled("rival").receive())])).toBe("rival");
  expect(yield* race([holdsThrough(() => shield(sleep(9))), world.job("rival", { ms: 1 })])).toBe("rival");
});

scenario("S7: once a claim is given up, rivals that it held back go on", function* (world) {
  function* takesThenWaits() {
    yield* slowTake(filled("dropped"));
    yield* sleep(99);
  }
  expect(yield* race([takesThenWaits, world.job("finished", { ms: 1 })])).toBe("finished");
  expect(yield* race([takesThenWaits, after(1, () => filled("taken").receive())])).toBe("taken");
  yield* expectTimeout(race([takesThenWaits, timeout(1, sleep(99))]), 30);
  yield* expectTimeout(timeout(1, takesThenWaits), 40);
});

scenario("S7: no arm takes while a rival's TimeoutError is on its way up", function* (world) {
  const channel = filled("item");
  const received = ledger(world, 1, channel);
  const expiring = race([timeout(1, sleep(99)), world.job("slow to leave", { ms: 99, cleanupMs: 5 })]);
  const outcome = yield* settle(race([expiring, after(2, () => channel.receive())]));
  if (outcome.status === "fulfilled") received.push(outcome.value as string);
});

scenario("S7: an any that runs out of arms does not displace what a rival has taken", function* (world) {
  const channel = filled("item");
  const received = ledger(world, 1, channel);
  const outcome = yield* settle(race([slowTake(channel), any([world.job("bad", { ms: 1, fails: new Planned() })])]));
  if (outcome.status === "fulfilled") received.push(outcome.value);
});

scenario("S7: a claimant that fails lets another arm of any win", function* () {
  function* takesThenFails() {
    yield* slowTake(filled("spoiled"));
    throw new Planned();
  }
  expect(yield* any([takesThenFails, after(1, () => filled("good").receive())])).toBe("good");
});

scenario("S7: a waiter that a claim has set aside holds up no outsider", function* (world) {
  const channel = filled("item");
  const received = ledger(world, 1, channel);
  yield* scope(function* (tasks) {
    tasks.spawn(race([slowTake(filled("other")), after(1, () => channel.receive())]));
    yield* sleep(2);
    received.push(yield* channel.receive());
    expect(now()).toBe(2);
  });
});

scenario("S7: in a rendezvous between two races, both sides agree on what passed", function* (world) {
  const [a, b] = [new Channel<string>(), new Channel<string>()];
  const [sent, received]: [string[], string[]] = [[], []];
  world.atEnd(() => expect(received).toEqual(sent));
  const offer = task(function* (channel: Channel<string>, item: string) {
    defer(sleep(3));
    yield* channel.send(item);
    return item;
  });
  yield* all([
    function* () {
      const item = yield* race([offer(a, "a"), offer(b, "b"), sleep(1)]);
      if (item) sent.push(item);
    },
    function* () {
      const item = yield* race([b.receive(), a.receive(), sleep(1)]);
      if (item) received.push(item);
    },
    function* () {
      const item = yield* race([a.receive(), b.receive(), sleep(1)]);
      if (item) received.push(item);
    },
  ]);
  expect(sent).toHaveLength(1);
});

scenario("S7: a combinator returns a late result from a shield", function* (world) {
  const late = () => shield(world.job("late", { ms: 9 }));
  expect(yield* timeout(1, late)).toBe("late");
  expect(yield* timeout(1, race([scope(late), sleep(99)]))).toBe("late");
  expect(yield* timeout(1, all([late]))).toEqual(["late"]);
});

scenario("S7: a result that a failure displaces is disposed of", function* (world) {
  const error = new Planned();
  function* acquire() {
    return world.resource();
  }
  expect(yield* failureOf(race([acquire, world.job("loser", { ms: 9, cleanupFails: error })]))).toBe(error);
  const failing = scope(function* (tasks) {
    tasks.spawn(world.job("child", { ms: 1, fails: error }));
    return world.resource();
  });
  expect(yield* failureOf(failing)).toBe(error);
});

simulated("S7: a loser's result is disposed of, unless it is the winner's too or is in use", function* (world) {
  const shared = resource();
  const giveAfter = <T>(ms: number, value: T) =>
    shield(function* () {
      yield* sleep(ms);
      return value;
    });
  yield* race([giveAfter(1, shared), giveAfter(2, shared), giveAfter(3, world.resource())]);
  expect(shared.disposals).toBe(0);
  yield* race([sleep(1), use(giveAfter(2, world.resource()))]);
});

scenario("S7: all releases the locks that it drops, and leaves other results alone", function* (world) {
  const [semaphore, shared] = [world.semaphore(3), resource()];
  const arms = [
    semaphore.acquire(),
    all([semaphore.acquire()]),
    settle(semaphore.acquire()),
    function* () {
      return shared;
    },
  ];
  yield* expectTimeout(timeout(5, all([...arms, sleep(99)])));
  expect([semaphore.available, shared.disposals]).toEqual([3, 0]);
});

simulated("S7: locks in a list that loses a race are released", function* (world) {
  const semaphore = world.semaphore(2);
  const late = () => after(1, () => semaphore.acquire());
  yield* race([sleep(0), shield(all([late])), shield(allSettled([late]))]);
  expect(semaphore.available).toBe(2);
});

scenario("S7: map and pipeline release the locks among the results that they drop", function* (world) {
  const semaphore = world.semaphore(3);
  const step = (ms: number) => after(ms, () => semaphore.acquire());
  yield* expectTimeout(timeout(5, map([1, 99, 2], step, { concurrency: 3 })));
  expect(semaphore.available).toBe(3);
  yield* expectTimeout(timeout(5, pipeline([99, 1, 2], step, String, { concurrency: 3 })));
  expect(semaphore.available).toBe(3);
});

simulated("edge: when the budget runs out at a take, the task gives way before the take", function* () {
  const channel = filled(...Array.from({ length: 1000 }, () => "item"));
  let received = 0;
  yield* scope(function* (tasks) {
    const greedy = tasks.spawn(function* () {
      for (; ; received++) yield* channel.receive();
    });
    yield* yieldNow();
    expect(received + channel.size).toBe(1000);
    greedy.cancel();
  });
  expect(channel.size).toBeGreaterThan(0);
  expect(received + channel.size).toBe(1000);
});

test("edge: tasks that stay busy under simulate fail the run, and are named", async () => {
  function* poller() {
    for (;;) yield* yieldNow();
  }
  await expect(simulate(timeout(5, poller))).rejects.toThrow(/busy for \d+ turns[\s\S]*poller/);
}, 60_000);
