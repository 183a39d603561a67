const EMPTY = Buffer.alloc(0);
const LF = 0x0a;
const CR = 0x0d;

/**
 * Bytes that have arrived and have not been read, kept contiguous so that a line or a character
 * may straddle packets. A chunk that arrives while it is empty is adopted without a copy.
 */
export class ReadBuffer {
  #bytes: Buffer = EMPTY;
  #start = 0;
  #end = 0;
  /** How many unread bytes are known to hold no LF. It keeps a trickled line from costing O(n²). */
  #searched = 0;

  get length(): number {
    return this.#end - this.#start;
  }

  push(chunk: Buffer): void {
    const length = this.length;
    if (length === 0) {
      this.#bytes = chunk;
      this.#start = 0;
      this.#end = chunk.length;
      return;
    }
    if (this.#end + chunk.length > this.#bytes.length) {
      const grown = Buffer.alloc(Math.max(length + chunk.length, length * 2));
      this.#bytes.copy(grown, 0, this.#start, this.#end);
      this.#bytes = grown;
      this.#start = 0;
      this.#end = length;
    }
    this.#bytes.set(chunk, this.#end);
    this.#end += chunk.length;
  }

  /** The result never shares memory with unread bytes, so its owner may transfer it. */
  take(count: number): Buffer {
    const bytes = this.#bytes;
    const start = this.#start;
    const isLast = count === this.length && count > 0;
    this.#drop(count);
    if (isLast) return count === bytes.length ? bytes : bytes.subarray(start, start + count);
    const copy = Buffer.allocUnsafeSlow(count);
    bytes.copy(copy, 0, start, start + count);
    return copy;
  }

  /** The offset of the first LF, or -1. */
  findLineFeed(): number {
    const from = this.#start + this.#searched;
    if (from === this.#end) return -1;
    // Spare room past the end is not searched: it may be as large as the line.
    const filled = this.#end === this.#bytes.length ? this.#bytes : this.#bytes.subarray(0, this.#end);
    const found = filled.indexOf(LF, from);
    this.#searched = found < 0 ? this.length : found - this.#start;
    return found < 0 ? -1 : this.#searched;
  }

  /** `count`, or one less if the first `count` bytes end in CR. */
  lengthWithoutReturn(count: number): number {
    return count > 0 && this.#bytes[this.#start + count - 1] === CR ? count - 1 : count;
  }

  /** Decodes `textLength` bytes as UTF-8, and consumes `count`. */
  takeText(textLength: number, count: number): string {
    const text = this.#bytes.toString("utf8", this.#start, this.#start + textLength);
    this.#drop(count);
    return text;
  }

  clear(): void {
    this.#drop(this.length);
  }

  #drop(count: number): void {
    this.#start += count;
    this.#searched = Math.max(0, this.#searched - count);
    if (this.#start < this.#end) return;
    this.#bytes = EMPTY;
    this.#start = 0;
    this.#end = 0;
  }
}
