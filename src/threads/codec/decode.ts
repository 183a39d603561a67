import type { Parcel } from "./encoder.ts";
import { corrupt, Tag } from "./format.ts";
import { getFloat64, getInt32 } from "./scalar.ts";
import { ValueReader } from "./value-reader.ts";

let reader: ValueReader | undefined;

/**
 * Rebuilds the value in `length` bytes at `offset`. The bytes may be shared memory, and may be reused
 * as soon as this returns: the value holds no view of them. Throws if they are corrupt.
 */
export function decode(bytes: Uint8Array, offset: number, length: number, attachments?: readonly unknown[]): unknown {
  if (!(offset >= 0 && length > 0 && offset + length <= bytes.length)) throw corrupt("it lies outside its memory");
  if (length === 5 && bytes[offset] === Tag.Int32) return getInt32(bytes, offset + 1);
  if (length === 9 && bytes[offset] === Tag.Float64) return getFloat64(bytes, offset + 1);
  return decodeAny(bytes, offset, length, attachments);
}

// Decoding runs none of the user's code, so one reader serves the thread.
function decodeAny(bytes: Uint8Array, offset: number, length: number, attachments?: readonly unknown[]): unknown {
  reader ??= new ValueReader();
  try {
    return reader.read(bytes, offset, length, attachments);
  } finally {
    reader.reset();
  }
}

/** Rebuilds the value from the `message` of a `Parcel`, after it has come through a MessagePort. */
export function decodeParcel({ bytes, attachments }: Parcel["message"]): unknown {
  return decode(bytes, 0, bytes.length, attachments);
}
