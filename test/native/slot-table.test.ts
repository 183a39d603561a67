import { afterEach, beforeEach, expect, test } from "bun:test";
import {
  allocateQueue,
  allocateSlot,
  announceSleep,
  armSlot,
  disarmSlot,
  endSleep,
  freeSlot,
  hasReady,
  popReady,
  pushReady,
  setGenerationForTest,
  sleepAsync,
  sleepSync,
  spinForReady,
  threadMemory,
  wakeCode,
  wakeSlot,
} from "../../src/native/slot-table.ts";
import { runFixture } from "./run-fixture.ts";

const MAX_GENERATION = 2 ** 31 - 1;
let queue: number;

beforeEach(() => {
  queue = allocateQueue();
});
afterEach(() => expect(hasReady(queue)).toBe(false));

const wake = (slot: number, generation: number, code = 0) => wakeSlot(threadMemory(), slot, generation, code);

function drain(from = queue) {
  const slots = [];
  for (let slot = popReady(from); slot !== 0; slot = popReady(from)) slots.push(slot);
  return slots;
}

test("Q1: a waker that stops between its claim and its push holds up no other slot", () => {
  const [stalled, woken, pushed] = [allocateSlot(), allocateSlot(), allocateSlot()];
  const generation = armSlot(queue, stalled);
  // The claim, as the native code makes it.
  Atomics.compareExchange(new Int32Array(threadMemory()), stalled * 4, generation, -generation);
  expect([wake(stalled, generation), wake(woken, armSlot(queue, woken))]).toEqual([false, true]);
  pushReady(queue, pushed);
  expect(drain()).toEqual([woken, pushed]);
  [stalled, woken, pushed].forEach(freeSlot);
});

test("Q2: pushes and wakes come out in the order they went in, while the table grows", () => {
  const memory = threadMemory();
  const initialBytes = memory.byteLength;
  const slots = [];
  while (slots.length < 1000 || memory.byteLength === initialBytes) {
    const slot = allocateSlot();
    if (slots.length % 5 < 2) pushReady(queue, slot);
    else wake(slot, armSlot(queue, slot));
    slots.push(slot);
  }
  expect(drain()).toEqual(slots);
  expect(threadMemory()).toBe(memory);
  slots.forEach(freeSlot);
});

test("Q2: a wake reaches a queue that lies beyond the view it last used", async () => {
  expect(await runFixture("late-queue.ts")).toEqual({ woken: true, popped: true });
});

test("Q2: a full table throws at allocation, and still delivers wakes", async () => {
  const { allocated, error, ...rest } = await runFixture("exhaust.ts");
  expect(allocated).toBeGreaterThan(2 ** 24 - 32);
  expect(error).toMatch(/^RangeError: This thread has too many tasks at once/);
  expect(rest).toEqual({ woken: true, popped: true, reused: true });
}, 60_000);

test("Q3: exactly one of wake and cancel wins, and the code arrives", () => {
  const slot = allocateSlot();
  const cancelled = armSlot(queue, slot);
  expect([disarmSlot(slot), wake(slot, cancelled), hasReady(queue)]).toEqual([true, false, false]);
  for (const code of [-(2 ** 31), -1, 0, 2 ** 31 - 1]) {
    const generation = armSlot(queue, slot);
    expect([wake(slot, generation, code), wake(slot, generation, 5), disarmSlot(slot)]).toEqual([true, false, false]);
    expect([drain(), wakeCode(slot)]).toEqual([[slot], code]);
  }
  freeSlot(slot);
});

test("Q3: a stale waker cannot wake its slot's next owner, in another queue", () => {
  const slot = allocateSlot();
  const stale = armSlot(queue, slot);
  disarmSlot(slot);
  freeSlot(slot);
  expect(allocateSlot()).toBe(slot);
  const other = allocateQueue();
  const fresh = armSlot(other, slot);
  expect([wake(slot, stale), wake(slot, fresh)]).toEqual([false, true]);
  expect([drain(), drain(other)]).toEqual([[], [slot]]);
  freeSlot(slot);
});

test("Q3: a slot that is armed, queued or free cannot be freed, pushed or armed", () => {
  const slot = allocateSlot();
  const expectRefused = () => {
    for (const misuse of [() => freeSlot(slot), () => pushReady(queue, slot), () => armSlot(queue, slot)]) {
      expect(misuse).toThrow("still armed, queued or free");
    }
  };
  const generation = armSlot(queue, slot);
  expectRefused();
  wake(slot, generation);
  expectRefused();
  expect(drain()).toEqual([slot]);
  freeSlot(slot);
  expectRefused();
});

test("Q3: a slot whose generations are used up is retired", () => {
  const slot = allocateSlot();
  setGenerationForTest(slot, MAX_GENERATION - 1);
  expect(armSlot(queue, slot)).toBe(MAX_GENERATION);
  expect(wake(slot, MAX_GENERATION)).toBe(true);
  expect(drain()).toEqual([slot]);
  expect(armSlot(queue, slot)).toBe(0);
  freeSlot(slot);
  const next = allocateSlot();
  expect(next).not.toBe(slot);
  expect([wake(slot, 1), wake(slot, MAX_GENERATION)]).toEqual([false, false]);
  freeSlot(next);
});

test("Q4: a corrupt link is an error", async () => {
  expect(await runFixture("corrupt.ts")).toMatch(/failed to pop: its memory is corrupt/);
});

test("Q5: the second look, and the sleep itself, see a wake that came first", () => {
  const slot = allocateSlot();
  wake(slot, armSlot(queue, slot));
  expect([announceSleep(queue), spinForReady(queue, 2 ** 31)]).toEqual([false, true]);
  drain();
  expect([spinForReady(queue, 100), announceSleep(queue)]).toEqual([false, true]);
  wake(slot, armSlot(queue, slot));
  sleepSync(queue, Number.POSITIVE_INFINITY);
  expect(sleepAsync(queue)).toBeUndefined();
  endSleep(queue);
  expect(drain()).toEqual([slot]);
  freeSlot(slot);
});

test("Q5: a waker notifies a sleeper, and only a sleeper", async () => {
  const slot = allocateSlot();
  const notifiedWords: number[] = [];
  const notify = Atomics.notify;
  Atomics.notify = ((words: Int32Array, index: number) => {
    notifiedWords.push(index);
    return notify(words, index);
  }) as typeof notify;
  try {
    wake(slot, armSlot(queue, slot));
    drain();
    expect(notifiedWords).toEqual([]);
    announceSleep(queue);
    const sleep = sleepAsync(queue);
    wake(slot, armSlot(queue, slot));
    expect(notifiedWords).toHaveLength(1);
    expect(await sleep).toBe("ok");
  } finally {
    Atomics.notify = notify;
  }
  endSleep(queue);
  drain();
  freeSlot(slot);
});

test("Q5: two threads that sleep with no timeout wake each other 20,000 times", async () => {
  expect(await runFixture("ping-pong.ts")).toEqual({ rounds: 20_000 });
}, 120_000);
