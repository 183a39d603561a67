import { defineField } from "./format.ts";

/** From this length on, listing an array's keys costs several times more than the comparison below. */
const LONG_ARRAY = 16;

let isDeepStrictEqual: ((a: unknown, b: unknown) => boolean) | undefined;

/** All the keys of an array that has a hole or a named property. Undefined for any other array. */
export function irregularKeys(array: unknown[]): string[] | undefined {
  const keys = Object.keys(array);
  const { length } = array;
  // Indexes come first, so a last key that is the last index rules out names.
  return keys.length === length && (length === 0 || keys[length - 1] === `${length - 1}`) ? undefined : keys;
}

/**
 * A copy of a long array that has no holes, or undefined for any other array. The copy has the
 * original's named properties, and `regular` tells that there are none.
 */
export function snapshotIfLong(array: unknown[]): { copy: unknown[]; regular: boolean } | undefined {
  const { length } = array;
  if (length < LONG_ARRAY) return undefined;
  for (let i = 0; i < length; i++) if (!(i in array)) return undefined;
  const copy: unknown[] = [];
  for (let i = 0; i < length; i++) copy.push(array[i]);
  // The elements are identical, so this looks no deeper, and it counts named properties without reading them.
  isDeepStrictEqual ??= (require("node:util") as typeof import("node:util")).isDeepStrictEqual;
  if (isDeepStrictEqual(array, copy)) return { copy, regular: true };
  for (const key of Object.keys(array)) if (!Object.hasOwn(copy, key)) defineField(copy, key, Reflect.get(array, key));
  return { copy, regular: false };
}
