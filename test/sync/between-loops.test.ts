import { expect, test } from "bun:test";
import {
  Channel,
  forEach,
  Mutex,
  map,
  RateLimiter,
  ResetEvent,
  RunLoop,
  race,
  run,
  sleep,
  task,
  type Work,
  yieldNow,
} from "bun-cmp";

/** Runs each piece of work on a loop of its own. */
function onOwnLoops<T>(...work: Work<T>[]): Promise<T[]> {
  return Promise.all(
    work.map(async (each) => {
      using loop = new RunLoop();
      return await loop.run(each);
    }),
  );
}

for (const capacity of [0, 2]) {
  test(`S11: a channel of capacity ${capacity} works between loops`, async () => {
    const channel = new Channel<number>(capacity);
    const items = Array.from({ length: 1000 }, (_, index) => index);
    const [received] = await onOwnLoops<unknown>(
      map(items, () => race([channel.receive(), sleep(Infinity)])),
      forEach(items, (item) => channel.send(item)),
    );
    expect(received).toEqual(items);
  });
}

test("S11: a Mutex serves the tasks of several loops in order", async () => {
  const mutex = new Mutex();
  const order: string[] = [];
  const enter = task(function* (name: string) {
    for (let round = 0; round < 2; round++) {
      using _lock = yield* mutex.lock();
      order.push(name);
      yield* yieldNow();
    }
  });
  const held = mutex.tryLock();
  const runs = onOwnLoops(...["a", "b", "c"].map((name) => enter(name)));
  held?.[Symbol.dispose]();
  await runs;
  expect(order.join("")).toBe("abcabc");
});

test("S11: a ResetEvent wakes other loops, also from inside runSync", async () => {
  const event = new ResetEvent();
  const runs = onOwnLoops(event.wait(), event.wait());
  using loop = new RunLoop();
  loop.runSync(function* () {
    event.set();
  });
  expect(await runs).toEqual([undefined, undefined]);
});

test("S11: a RateLimiter serves a second loop after the first waiter's loop has ended", async () => {
  const limiter = new RateLimiter(1, 30);
  const controller = new AbortController();
  await run(limiter.take());
  using loop = new RunLoop();
  const first = loop.run(limiter.take(), { signal: controller.signal });
  const rest = onOwnLoops(limiter.take(), limiter.take());
  controller.abort();
  await Promise.allSettled([first]);
  expect(await rest).toHaveLength(2);
});
