import { copyBytes } from "./copy-bytes.ts";
import { Tag } from "./format.ts";
import { encodeScalar, MAX_SCALAR_BYTES, putInt32 } from "./scalar.ts";

const INITIAL_BYTES = 256;
const MAX_COUNT_BYTES = 8;
const SHORT_STRING = 24;

/** A growing buffer, and the encodings of primitives. */
export class ByteWriter {
  bytes: Buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
  length = 0;

  reserve(extra: number): void {
    if (this.length + extra > this.bytes.length) this.grow(this.length + extra);
  }

  private grow(needed: number): void {
    // The slack keeps the few bytes that follow one huge buffer from copying it again.
    const bytes = Buffer.allocUnsafeSlow(Math.max(needed + 1024, Math.min(this.bytes.length * 2, 2 ** 32)));
    copyBytes(this.bytes, 0, this.length, bytes, 0);
    this.bytes = bytes;
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  count(value: number): void {
    this.reserve(MAX_COUNT_BYTES);
    let rest = value;
    for (; rest > 127; rest = Math.floor(rest / 128)) this.bytes[this.length++] = (rest & 127) | 128;
    this.bytes[this.length++] = rest;
  }

  words(words: readonly number[]): void {
    this.reserve(words.length * 4);
    const { bytes, length } = this;
    for (let i = 0; i < words.length; i++) putInt32(bytes, length + i * 4, words[i] as number);
    this.length = length + words.length * 4;
  }

  /** A count, then that many bytes. */
  block(source: Uint8Array): void {
    const size = source.length;
    this.count(size);
    this.reserve(size);
    copyBytes(source, 0, size, this.bytes, this.length);
    this.length += size;
  }

  scalar(value: number | boolean | null | undefined): void {
    this.reserve(MAX_SCALAR_BYTES);
    this.length += encodeScalar(value, this.bytes, this.length);
  }

  string(text: string): void {
    const size = text.length;
    const tagAt = this.length;
    this.byte(Tag.Latin1);
    this.count(size);
    this.reserve(size + 4);
    const { bytes, length } = this;
    let narrow: boolean;
    if (size <= SHORT_STRING) {
      let bits = 0;
      for (let i = 0; i < size; i++) {
        const code = text.charCodeAt(i);
        bits |= code;
        bytes[length + i] = code;
      }
      narrow = bits < 256;
    } else {
      // With room for one more character of any width, only ASCII comes to exactly `size` bytes.
      narrow = bytes.write(text, length, size + 4) === size;
    }
    if (narrow) {
      this.length += size;
      return;
    }
    // UTF-8 would turn a lone surrogate into U+FFFD.
    bytes[tagAt] = Tag.Utf16;
    this.reserve(size * 2);
    this.length += this.bytes.write(text, length, size * 2, "utf16le");
  }

  bigint(value: bigint): void {
    this.byte(Tag.BigInt);
    this.byte(value < 0n ? 1 : 0);
    this.string((value < 0n ? -value : value).toString(16));
  }
}
