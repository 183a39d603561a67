import { expect, test } from "bun:test";
import {
  all,
  Channel,
  ChannelClosedError,
  defer,
  forEach,
  map,
  now,
  run,
  scope,
  settle,
  sleep,
  timeout,
  UsageError,
  yieldNow,
} from "bun-cmp";
import { after, bad, expectTimeout, failureOf, Planned, scenario, simulated } from "../support/scenario.ts";

for (const capacity of [0, 1, 3, Infinity]) {
  scenario(`a channel of capacity ${capacity} delivers each value once, in each sender's order`, function* (world) {
    const channel = new Channel<string>(capacity);
    const [sent, received]: [string[], string[]] = [[], []];
    world.atEnd(() => expect(received.length + channel.size).toBe(sent.length));
    function* produce(name: string) {
      for (const item of [`${name}1`, `${name}2`]) {
        yield* channel.send(item);
        sent.push(item);
        expect(channel.size).toBeLessThanOrEqual(capacity);
      }
    }
    yield* all([
      function* () {
        defer(() => channel.close());
        yield* all([() => produce("a"), () => produce("b")]);
      },
      forEach(channel, (item) => received.push(item)),
      forEach(channel, (item) => received.push(item)),
    ]);
    expect(received.toSorted((x, y) => x.charCodeAt(0) - y.charCodeAt(0))).toEqual(["a1", "a2", "b1", "b2"]);
  });
}

for (const capacity of [0, 1]) {
  scenario(`S11: senders and receivers are served in order of arrival, at capacity ${capacity}`, function* () {
    const channel = new Channel<number>(capacity);
    const arrivals = [1, 2, 3, 4];
    const [received] = yield* all([
      after(10, () => map(arrivals, () => channel.receive())),
      ...arrivals.map((ms) => after(ms, () => channel.send(ms))),
    ]);
    expect(received).toEqual(arrivals);
    const [, served] = yield* all([
      forEach(arrivals, (item) => after(10, () => channel.send(item))),
      all(arrivals.map((ms) => after(ms, () => channel.receive()))),
    ]);
    expect(served).toEqual(arrivals);
  });

  scenario(`S7: a cancelled send has sent nothing, at capacity ${capacity}`, function* () {
    const channel = new Channel<string>(capacity);
    channel.trySend("buffered");
    yield* expectTimeout(timeout(5, channel.send("cancelled")));
    expect(channel.tryReceive()).toEqual(capacity === 0 ? undefined : { value: "buffered" });
    yield* expectTimeout(timeout(5, channel.receive()));
  });

  scenario(`close fails the waiting sends and receives, at capacity ${capacity}`, function* () {
    const [full, empty] = [new Channel(capacity), new Channel(capacity)];
    full.trySend(1);
    function* close() {
      yield* sleep(1);
      full.close();
      empty.close();
    }
    const [errors] = yield* all([
      all([full.send(2), full.send(3), empty.receive(), empty.receive()].map((each) => failureOf(each))),
      close,
    ]);
    for (const error of errors) expect(error).toBeInstanceOf(ChannelClosedError);
    expect(full.size).toBe(capacity);
  });
}

scenario("a send waits for room, and in a rendezvous for its receiver", function* () {
  const [rendezvous, buffered] = [new Channel(), new Channel(1)];
  function* sendTimes() {
    const times: number[] = [];
    for (const channel of [buffered, buffered, rendezvous]) {
      yield* channel.send(undefined);
      times.push(now());
    }
    return times;
  }
  const [times] = yield* all([sendTimes, after(5, () => buffered.receive()), after(9, () => rendezvous.receive())]);
  expect(times).toEqual([0, 5, 9]);
});

simulated("S7: a sender that is woken and then cancelled passes its room on", function* () {
  const channel = new Channel<string>(1);
  channel.trySend("old");
  yield* scope(function* (tasks) {
    const first = tasks.spawn(channel.send("cancelled"));
    tasks.spawn(channel.send("next"));
    yield* sleep(1);
    channel.tryReceive();
    first.cancel();
    expect(channel.trySend("barging")).toBe(false);
    expect(yield* timeout(5, channel.receive())).toBe("next");
  });
});

simulated("S7: a send that has been received returns, even if it is cancelled before it resumes", function* () {
  const channel = new Channel<string>();
  yield* scope(function* (tasks) {
    const sender = tasks.spawn(channel.send("item"));
    yield* sleep(1);
    expect(channel.tryReceive()).toEqual({ value: "item" });
    sender.cancel();
    expect(yield* settle(sender.join())).toEqual({ status: "fulfilled", value: undefined });
  });
});

simulated("S11: a receiver whose sender withdraws keeps its place", function* () {
  const channel = new Channel<string>();
  yield* scope(function* (tasks) {
    const [first] = [tasks.spawn(channel.receive()), tasks.background(channel.receive())];
    const sender = tasks.spawn(channel.send("withdrawn"));
    yield* yieldNow();
    sender.cancel();
    yield* sleep(1);
    yield* channel.send("item");
    expect(yield* timeout(5, first.join())).toBe("item");
  });
});

simulated("edge: a rendezvous trySend whose receiver is then cancelled leaves its value", function* () {
  const channel = new Channel<string>();
  expect(channel.trySend("nobody waits")).toBe(false);
  yield* scope(function* (tasks) {
    const receiver = tasks.spawn(channel.receive());
    yield* sleep(1);
    expect([channel.trySend("item"), channel.trySend("one too many")]).toEqual([true, false]);
    receiver.cancel();
  });
  expect([channel.size, yield* channel.receive(), channel.size]).toEqual([1, "item", 0]);
});

scenario("S7, S12: close acts at the call, and what the channel holds can be drained", function* () {
  const channel = new Channel<string | undefined>(3);
  for (const item of ["a", undefined, "c"]) channel.trySend(item);
  expect(channel.trySend("full")).toBe(false);
  channel.close();
  expect([channel.isClosed, yield* channel.receive(), channel.trySend("closed")]).toEqual([true, "a", false]);
  expect(yield* failureOf(channel.send("closed"))).toBeInstanceOf(ChannelClosedError);
  expect([channel.tryReceive(), channel.tryReceive(), channel.tryReceive()]).toStrictEqual([
    { value: undefined },
    { value: "c" },
    undefined,
  ]);
  expect(yield* failureOf(channel.receive())).toBeInstanceOf(ChannelClosedError);
});

scenario("the first close's error reaches receivers after the buffer, and senders as a cause", function* () {
  const channel = new Channel<number>(1);
  const error = new Planned();
  channel.trySend(1);
  channel.close(error);
  channel.close(new Planned("ignored"));
  expect(yield* channel.receive()).toBe(1);
  expect(yield* failureOf(channel.receive())).toBe(error);
  expect(yield* failureOf(channel.send(2))).toMatchObject({ name: "ChannelClosedError", cause: error });
});

test("a buffer keeps its order as it grows and shrinks", () => {
  const channel = new Channel<number>(Infinity);
  let [sent, received] = [0, 0];
  for (const [sends, receives] of [
    [3, 2],
    [5000, 4990],
    [20_000, 20_011],
  ] as const) {
    for (let count = 0; count < sends; count++) channel.trySend(sent++);
    for (let count = 0; count < receives; count++) if (channel.tryReceive()?.value === received) received++;
  }
  expect([received, channel.size]).toEqual([sent, 0]);
});

test("for await reads to the close, and leaving early leaves the channel open", async () => {
  const channel = new Channel<number>();
  const producer = run(function* () {
    defer(() => channel.close());
    for (let item = 0; item < 5; item++) yield* channel.send(item);
  });
  for await (const item of channel) if (item === 1) break;
  expect(await Array.fromAsync(channel)).toEqual([2, 3, 4]);
  await producer;
});

test("S7: an iterator's return ends a pending next, which takes nothing", async () => {
  const channel = new Channel<number>(1);
  const iterator = channel[Symbol.asyncIterator]();
  const pending = iterator.next();
  await iterator.return?.();
  channel.trySend(1);
  expect([(await pending).done, (await iterator.next()).done, channel.size]).toEqual([true, true, 1]);
  const error = new Planned();
  channel.close(error);
  await expect(Array.fromAsync(channel)).rejects.toBe(error);
});

test("a bad capacity is a UsageError", () => {
  for (const capacity of [-1, 0.5, NaN, "1", null]) expect(() => new Channel(bad(capacity))).toThrow(UsageError);
});
