import { expect, test } from "bun:test";
import { all, park, RunLoop, task, UsageError, type Waker, wake } from "bun-cmp";

/** Hands `misuse` a live waker, then checks that the real one still works. */
function withLiveWaker(misuse: (waker: Waker) => void) {
  const root = task(function* () {
    // Leaves idle slots behind that name this loop's queue, the likeliest ones to be mistaken for armed.
    yield* all(Array.from({ length: 4 }, () => park((waker) => void wake(waker))));
    return yield* park((waker) => {
      misuse(waker);
      expect(wake(waker, 42)).toBe(true);
    });
  });
  using loop = new RunLoop();
  expect(loop.runSync(root())).toBe(42);
}

/** A forged waker may return false or throw a UsageError. */
function isRefused(waker: unknown, code?: number) {
  try {
    return wake(waker as Waker, code) === false;
  } catch (error) {
    return error instanceof UsageError;
  }
}

test("Q3: a wrong slot or generation is refused, even one that wraps round to the right one", () => {
  withLiveWaker((waker) => {
    const wrongValues = (right: number) => [
      ...[0, -1, -right, 2 ** 24, 2 ** 31 - 1, 2 ** 31, Number.NaN, Number.POSITIVE_INFINITY],
      ...[right + 0.5, right + 2 ** 32, right - 2 ** 32, right + 2 ** 28, String(right), BigInt(right)],
      ...[undefined, null, { valueOf: () => right }],
    ];
    for (const slot of wrongValues(waker.slot)) expect(isRefused({ ...waker, slot }), String(slot)).toBe(true);
    for (const generation of [...wrongValues(waker.generation), waker.generation + 1]) {
      expect(isRefused({ ...waker, generation }), String(generation)).toBe(true);
    }
  });
});

test("Q4: nothing in the table but an armed slot can be claimed", () => {
  withLiveWaker((waker) => {
    const words = new Int32Array(waker.memory);
    const before = words.slice();
    for (let slot = 0; slot < words.length / 4 + 64; slot++) {
      const state = words[slot * 4] ?? 1;
      // Another test file's loop may have an armed slot here. Slot 0 holds the magic word.
      if (state > 0 && slot > 0 && slot * 4 < words.length) continue;
      if (wake({ ...waker, slot, generation: state }) || wake({ ...waker, slot, generation: -state | 0 })) {
        throw new Error(`Slot ${slot} was claimed.`);
      }
    }
    expect(Buffer.from(before.buffer).equals(Buffer.from(waker.memory))).toBe(true);
  });
}, 60_000);

test("Q4: memory that is not shared is a UsageError that names the cause", () => {
  withLiveWaker((waker) => {
    const disguised = Object.setPrototypeOf(new ArrayBuffer(4096), SharedArrayBuffer.prototype);
    for (const memory of [{}, undefined, null, 4096, new ArrayBuffer(4096), new Int32Array(waker.memory), disguised]) {
      expect(isRefused({ ...waker, memory })).toBe(true);
    }
    expect(() => wake(JSON.parse(JSON.stringify(waker)))).toThrow(/SharedArrayBuffer|waker/i);
  });
});

test("Q4: other shared memory is left as it was, whatever its size or its claims", () => {
  withLiveWaker((waker) => {
    for (const byteLength of [0, 1, 15, 16, 17, 33, 4096]) {
      const memory = new SharedArrayBuffer(byteLength);
      Object.defineProperty(memory, "byteLength", { value: 2 ** 28 });
      const bytes = new Uint8Array(memory).fill(1);
      for (const slot of [0, 1, 2, 2 ** 20])
        expect(wake({ ...waker, memory, slot, generation: 0x01010101 })).toBe(false);
      expect(bytes.every((byte) => byte === 1)).toBe(true);
    }
  });
});

test("Q4: an armed slot that names a queue outside its buffer is not claimed", () => {
  withLiveWaker((waker) => {
    for (const queue of [0, 1, 241, 255, 256, 2 ** 28, -1, -16]) {
      const words = new Int32Array(new SharedArrayBuffer(4096));
      words.set([new Int32Array(waker.memory)[0] as number, 0, 0, 0, 1, 0, 0, queue]);
      words.fill(-(2 ** 31), 241 * 4);
      const before = words.slice();
      expect(wake({ memory: words.buffer, slot: 1, generation: 1 })).toBe(false);
      expect([...words]).toEqual([...before]);
    }
  });
});

test("a code that is not an int32 is a UsageError, and leaves the wait alone", () => {
  withLiveWaker((waker) => {
    for (const code of [0.5, 2 ** 31, Number.NaN, "1", 1n])
      expect(() => wake(waker, code as number)).toThrow(UsageError);
  });
});
