import { type Pointer, ptr } from "bun:ffi";
import { type Native, native } from "./library.ts";

// The layout of native/ready_queue.zig, in 32-bit words.
export const WORDS_PER_SLOT = 4;
export const STATE = 0;
export const NEXT = 1;
export const CODE = 2;
export const INBOX = 1;
export const SLOTS_PER_QUEUE = 16;
export const SLOTS_PER_LINE = 8;
export const QUEUE_TAG = -0x8000_0000;
export const END_OF_LIST = -1;
export const MAX_GENERATION = 0x7fff_ffff;
export const BYTES_PER_SLOT = 16;
export const MAX_BYTES = 256 * 1024 * 1024;
const MAGIC = 0x434d_5101;
const INITIAL_BYTES = 4096;

/**
 * This thread's table, as the hot calls want it. It is filled in by the first allocation, which precedes every use.
 * A growable buffer never moves, and this module keeps it alive, so its address may be cached.
 */
export const table = {} as {
  native: Native;
  address: Pointer;
  byteLength: number;
  words: Int32Array<SharedArrayBuffer>;
};

let memory: SharedArrayBuffer | undefined;
/** Slots from here on have never been handed out. Slot 0 holds the magic word. */
let firstFreshSlot = 1;

/** The buffer that holds every slot and queue of this thread. It is the same object for the thread's whole life. */
export function threadMemory(): SharedArrayBuffer {
  if (memory !== undefined) return memory;
  table.native = native();
  memory = new SharedArrayBuffer(INITIAL_BYTES, { maxByteLength: MAX_BYTES });
  viewWhole(memory);
  table.address = ptr(table.words);
  table.words[0] = MAGIC;
  return memory;
}

/** The first of `count` adjacent slots that were never used. Grows the table, and throws once it is full. */
export function takeFreshSlots(count: number): number {
  const buffer = threadMemory();
  const first = firstFreshSlot;
  if ((first + count) * BYTES_PER_SLOT > table.byteLength) grow(buffer);
  firstFreshSlot += count;
  return first;
}

function grow(buffer: SharedArrayBuffer): void {
  if (table.byteLength === MAX_BYTES) {
    throw new RangeError(
      `This thread has too many tasks at once: all ${MAX_BYTES / BYTES_PER_SLOT} slots of its ready queue are in use. ` +
        "Something probably spawns without bound. Limit it, for example with the `concurrency` of map() or forEach().",
    );
  }
  const byteLength = table.byteLength * 2;
  // Any holder of a waker can grow the buffer too, and asking for less than its size throws.
  if (buffer.byteLength < byteLength) buffer.grow(byteLength);
  viewWhole(buffer, byteLength);
}

function viewWhole(buffer: SharedArrayBuffer, byteLength = INITIAL_BYTES): void {
  table.byteLength = byteLength;
  table.words = new Int32Array(buffer, 0, byteLength / Int32Array.BYTES_PER_ELEMENT);
}
