import { heapStats } from "bun:jsc";
import { expect, test } from "bun:test";
import { seededRandom } from "../../src/testing/random.ts";
import { Tag } from "../../src/threads/codec/format.ts";
import { decode, Encoder } from "../../src/threads/codec/index.ts";
import { randomValue } from "../support/random-value.ts";
import { assertCloneOf } from "../support/same-value.ts";
import { roundTrip } from "./round-trip.ts";

const encoder = new Encoder();
const HUGE_COUNT = [0xfe, 0xff, 0xff, 0xff, 0x07];

function encoded(value: unknown): Uint8Array {
  encoder.encode(value);
  return new Uint8Array(encoder.bytes.subarray(0, encoder.length));
}

function attempt(bytes: Uint8Array, length = bytes.length): { value: unknown } | undefined {
  try {
    return { value: decode(bytes, 0, length) };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    return undefined;
  }
}

test("damaged messages give an error or a value, and leave the decoder sound", () => {
  const prototypeKeys = Reflect.ownKeys(Object.prototype);
  let refused = 0;
  for (let seed = 0; seed < 1500; seed++) {
    const random = seededRandom(seed);
    const below = (limit: number) => Math.floor(random() * limit);
    const value = randomValue(seed);
    const intact = encoded(value);
    for (let variant = 0; variant < 20; variant++) {
      const bytes = intact.slice();
      for (let hits = 1 + below(3); hits > 0; hits--) {
        const at = below(bytes.length);
        const damage = [[below(256)], [below(30)], [(bytes[at] as number) ^ (1 << below(8))], HUGE_COUNT][below(4)];
        bytes.set((damage as number[]).slice(0, bytes.length - at), at);
      }
      if (attempt(bytes) === undefined) refused++;
    }
    assertCloneOf(roundTrip(value), value, `seed ${seed}`);
  }
  expect(refused).toBeGreaterThan(5000);
  expect(Reflect.ownKeys(Object.prototype)).toEqual(prototypeKeys);
}, 60_000);

test("a message that is cut short is refused, though its end lies just past the given length", () => {
  for (let seed = 0; seed < 200; seed++) {
    const bytes = encoded(randomValue(seed));
    for (let length = 0; length < bytes.length; length += 1 + (length >> 3)) {
      expect(attempt(bytes, length)).toBeUndefined();
    }
  }
}, 60_000);

test("a range outside the memory is refused", () => {
  const bytes = encoded(1);
  for (const offset of [-1, 1, NaN, 2 ** 32]) expect(() => decode(bytes, offset, 5)).toThrow(/corrupt/);
});

test("a false size is refused before memory is taken for it", () => {
  const starts = [[Tag.Latin1], [Tag.Utf16], [Tag.Buffer], [Tag.WholeView, 1], [Tag.Array], [Tag.Object, Tag.Pairs]];
  for (const start of starts) {
    const bytes = Uint8Array.of(...start, ...HUGE_COUNT, Tag.Null);
    expect(() => decode(bytes, 0, bytes.length)).toThrow(/corrupt/);
  }
});

test("long empty arrays take no memory for their holes", () => {
  const bytes = encoded(Array.from({ length: 500 }, () => Object.assign([], { [2 ** 31]: 1, length: 90_000 })));
  Bun.gc(true);
  const before = heapStats().heapSize;
  const arrays = decode(bytes, 0, bytes.length) as unknown[][];
  Bun.gc(true);
  expect(heapStats().heapSize - before).toBeLessThan(20 << 20);
  expect(arrays[499]?.length).toBe(90_000);
});

test("endless nesting is refused without overflowing the stack", () => {
  for (const level of [[Tag.Array, 2], [Tag.Set], [Tag.View, 0, 0, 0], [Tag.Boxed]]) {
    const bytes = new Uint8Array(400_000).map((_, i) => level[i % level.length] as number);
    expect(() => decode(bytes, 0, bytes.length)).toThrow(/corrupt/);
  }
});
