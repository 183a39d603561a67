// Records of one shape recur, and spelling out their keys is most of the cost of a small one. So
// each side caches key lists. A message still holds its keys in full: the caches only save work,
// and the two sides need not agree on what is in them.

import type { ByteReader } from "./byte-reader.ts";
import { ByteWriter } from "./byte-writer.ts";
import { corrupt, defineField } from "./format.ts";
import { getInt32 } from "./scalar.ts";

const CACHE_SLOTS = 256;
const MAX_KEYS = 64;
const MAX_KEY_LENGTH = 64;

/** A list of keys, as the encoder knows it. */
export interface WrittenShape {
  readonly keys: readonly string[];
  /** The cache slot, the number of keys, then the keys, padded to whole words. */
  readonly words: readonly number[];
  /** The last message that held this shape, and its number there. */
  message: number;
  index: number;
}

/** A list of keys, as the decoder knows it. */
export interface ReadShape {
  readonly keys: readonly string[];
  readonly words: readonly number[];
  /** Has every key as an own property, so that assigning to a copy never reaches a setter. */
  readonly template: object;
}

const written: (WrittenShape | undefined)[] = new Array(CACHE_SLOTS);
const read: (ReadShape | undefined)[] = new Array(CACHE_SLOTS);
let latest: WrittenShape | undefined;
let speller: ByteWriter | undefined;

/** The shape with these keys, or undefined if they look like a dictionary's and are not worth caching. */
export function shapeOf(keys: readonly string[]): WrittenShape | undefined {
  if (latest === undefined || !sameKeys(latest.keys, keys)) latest = lookUp(keys);
  return latest;
}

function lookUp(keys: readonly string[]): WrittenShape | undefined {
  if (keys.length > MAX_KEYS) return undefined;
  let hash = 0;
  for (let i = 0; i < keys.length; i++) {
    const key = keys[i] as string;
    if (key.length > MAX_KEY_LENGTH || key.length === 0) return undefined;
    const first = key.charCodeAt(0);
    // A template with an integer key could reserve room for every index below it.
    if (first >= 48 && first <= 57) return undefined;
    hash = (Math.imul(hash, 31) + first * 7 + key.charCodeAt(key.length - 1) + key.length * 13) | 0;
  }
  const slot = hash & (CACHE_SLOTS - 1);
  const cached = written[slot];
  if (cached !== undefined && sameKeys(cached.keys, keys)) return cached;
  const shape = { keys, words: spell(slot, keys), message: -1, index: 0 };
  written[slot] = shape;
  return shape;
}

function sameKeys(a: readonly string[], b: readonly string[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

function spell(slot: number, keys: readonly string[]): number[] {
  speller ??= new ByteWriter();
  speller.length = 0;
  speller.byte(slot);
  speller.byte(keys.length);
  for (const key of keys) speller.string(key);
  while (speller.length % 4 !== 0) speller.byte(0);
  return wordsOf(speller.bytes, 0, speller.length);
}

function wordsOf(bytes: Uint8Array, start: number, end: number): number[] {
  const words: number[] = [];
  for (let at = start; at < end; at += 4) words.push(getInt32(bytes, at));
  return words;
}

/** Reads what `WrittenShape.words` holds. */
export function readShape(input: ByteReader): ReadShape {
  const { bytes, position: start } = input;
  const slot = input.byte();
  const cached = read[slot];
  if (cached !== undefined && cached.words.length * 4 <= input.end - start) {
    const { words } = cached;
    let matched = 0;
    while (matched < words.length && words[matched] === getInt32(bytes, start + matched * 4)) matched++;
    if (matched === words.length) {
      input.position = start + matched * 4;
      return cached;
    }
  }
  const count = input.byte();
  if (count > MAX_KEYS) throw corrupt("a record has too many keys");
  const template = {};
  for (let i = 0; i < count; i++) defineField(template, input.string(), undefined);
  input.take((start - input.position) & 3);
  const shape = { keys: Object.keys(template), words: wordsOf(bytes, start, input.position), template };
  read[slot] = shape;
  return shape;
}
