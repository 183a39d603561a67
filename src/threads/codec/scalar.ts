import { Tag } from "./format.ts";

/** The most bytes that `encodeScalar` writes. */
export const MAX_SCALAR_BYTES = 9;

const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** Stores a little-endian int32 at any alignment. */
export function putInt32(target: Uint8Array, offset: number, value: number): void {
  target[offset] = value;
  target[offset + 1] = value >> 8;
  target[offset + 2] = value >> 16;
  target[offset + 3] = value >> 24;
}

/** Loads a little-endian int32 at any alignment. */
export function getInt32(source: Uint8Array, offset: number): number {
  return (
    (source[offset] as number) |
    ((source[offset + 1] as number) << 8) |
    ((source[offset + 2] as number) << 16) |
    ((source[offset + 3] as number) << 24)
  );
}

/** Loads a double at any alignment. */
export function getFloat64(source: Uint8Array, offset: number): number {
  floatWords[0] = getInt32(source, offset);
  floatWords[1] = getInt32(source, offset + 4);
  return float[0] as number;
}

/**
 * Writes a number, boolean, `null` or `undefined` straight into `target`, which must have
 * `MAX_SCALAR_BYTES` of room at `offset`, and returns the length for `decode`.
 * For any other value it writes nothing and returns 0: use an `Encoder`.
 */
export function encodeScalar(value: unknown, target: Uint8Array, offset: number): number {
  if (typeof value === "number") {
    if ((value | 0) === value && (value !== 0 || 1 / value > 0)) {
      target[offset] = Tag.Int32;
      putInt32(target, offset + 1, value);
      return 5;
    }
    float[0] = value;
    target[offset] = Tag.Float64;
    putInt32(target, offset + 1, floatWords[0] as number);
    putInt32(target, offset + 5, floatWords[1] as number);
    return 9;
  }
  if (value === undefined) target[offset] = Tag.Undefined;
  else if (value === null) target[offset] = Tag.Null;
  else if (typeof value === "boolean") target[offset] = value ? Tag.True : Tag.False;
  else return 0;
  return 1;
}
