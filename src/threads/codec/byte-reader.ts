import { copyBytes } from "./copy-bytes.ts";
import { corrupt, Tag } from "./format.ts";
import { getFloat64, getInt32 } from "./scalar.ts";

type Slice = (this: Uint8Array, start: number, end: number) => string;
// These read any Uint8Array. Wrapping it in a Buffer for `toString` would cost more than the copy.
const { latin1Slice, ucs2Slice } = Buffer.prototype as { latin1Slice: Slice; ucs2Slice: Slice };

/** What an idle reader holds, so that it keeps no shared memory alive. */
export const NO_BYTES: Uint8Array = new Uint8Array(0);

/** A bounds-checked cursor, and the decodings of primitives. */
export class ByteReader {
  bytes = NO_BYTES;
  position = 0;
  end = 0;

  /** Steps over `size` bytes and returns where they start. Call it before allocating for them. */
  take(size: number): number {
    const start = this.position;
    if (size > this.end - start) throw corrupt("it ends too soon");
    this.position = start + size;
    return start;
  }

  byte(): number {
    return this.bytes[this.take(1)] as number;
  }

  count(): number {
    const first = this.byte();
    if (first < 128) return first;
    let value = first & 127;
    for (let scale = 128; scale < 2 ** 53; scale *= 128) {
      const next = this.byte();
      value += (next & 127) * scale;
      if (next < 128) return value;
    }
    throw corrupt("a count is too long");
  }

  int32(): number {
    return getInt32(this.bytes, this.take(4));
  }

  float64(): number {
    return getFloat64(this.bytes, this.take(8));
  }

  /** A private copy of a count and that many bytes. */
  block(): Uint8Array<ArrayBuffer> {
    const size = this.count();
    const start = this.take(size);
    const copy = new Uint8Array(size);
    copyBytes(this.bytes, start, size, copy, 0);
    return copy;
  }

  latin1(): string {
    const size = this.count();
    const start = this.take(size);
    const { bytes } = this;
    return size <= 8 ? tinyString(bytes, start, size) : latin1Slice.call(bytes, start, start + size);
  }

  utf16(): string {
    const size = this.count() * 2;
    const start = this.take(size);
    return ucs2Slice.call(this.bytes, start, start + size);
  }

  /** A string with its tag. */
  string(): string {
    const tag = this.byte();
    if (tag === Tag.Latin1) return this.latin1();
    if (tag === Tag.Utf16) return this.utf16();
    throw corrupt("a string is missing");
  }

  bigint(): bigint {
    const negative = this.byte() === 1;
    const magnitude = BigInt(`0x${this.string()}`);
    return negative ? -magnitude : magnitude;
  }
}

/** The engine inlines `fromCharCode`, which makes this several times cheaper than a slice. */
function tinyString(bytes: Uint8Array, start: number, size: number): string {
  const { fromCharCode } = String;
  const at = (index: number) => bytes[start + index] as number;
  switch (size) {
    case 0:
      return "";
    case 1:
      return fromCharCode(at(0));
    case 2:
      return fromCharCode(at(0), at(1));
    case 3:
      return fromCharCode(at(0), at(1), at(2));
    case 4:
      return fromCharCode(at(0), at(1), at(2), at(3));
    case 5:
      return fromCharCode(at(0), at(1), at(2), at(3), at(4));
    case 6:
      return fromCharCode(at(0), at(1), at(2), at(3), at(4), at(5));
    case 7:
      return fromCharCode(at(0), at(1), at(2), at(3), at(4), at(5), at(6));
    default:
      return fromCharCode(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7));
  }
}
