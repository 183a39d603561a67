import { type Pointer, ptr } from "bun:ffi";
import { UsageError } from "../errors.ts";
import { native } from "./library.ts";
import { BYTES_PER_SLOT, MAX_BYTES } from "./table-memory.ts";

// From queue_wake and errorCode in native/ready_queue_exports.zig.
const DELIVERED = 1;
const OUT_OF_RANGE = -1;

interface Target {
  readonly memory: SharedArrayBuffer;
  readonly words: Int32Array<SharedArrayBuffer>;
  readonly address: Pointer;
  readonly byteLength: number;
}

/** Only the last table woken is remembered, so a thread keeps at most one foreign buffer alive. */
let lastTarget: Target | undefined;

/**
 * From any thread: claims an armed slot, pushes it with the int32 `code`, and notifies its loop if that sleeps.
 * False if the wait was already woken or cancelled, or never existed. It never writes outside `memory`.
 */
export function wakeSlot(memory: SharedArrayBuffer, slot: number, generation: number, code: number): boolean {
  let target = lastTarget !== undefined && lastTarget.memory === memory ? lastTarget : viewTarget(memory);
  if (!isInt32(slot) || !isInt32(generation)) return false;
  while (target !== undefined) {
    const result = native().queue_wake(target.address, target.byteLength, slot, generation, code);
    if (result > DELIVERED) Atomics.notify(target.words, result);
    // The slot or its queue may lie in a part that the table has gained since the view was taken.
    if (result !== OUT_OF_RANGE || usableBytes(memory) === target.byteLength) return result >= DELIVERED;
    target = viewTarget(memory);
  }
  return false;
}

function viewTarget(memory: SharedArrayBuffer): Target | undefined {
  const byteLength = usableBytes(memory);
  if (byteLength === 0) return undefined;
  const words = new Int32Array(memory, 0, byteLength / Int32Array.BYTES_PER_ELEMENT);
  lastTarget = { memory, words, address: ptr(words), byteLength };
  return lastTarget;
}

function usableBytes(memory: SharedArrayBuffer): number {
  let byteLength: number;
  try {
    // The built-in getter accepts only real shared memory, which can neither shrink nor be detached.
    byteLength = Reflect.get(SharedArrayBuffer.prototype, "byteLength", memory);
  } catch {
    throw new UsageError(
      "A waker's `memory` is not a SharedArrayBuffer. The waker was probably copied as JSON or built by hand. " +
        "Pass the one that park() gave you, through postMessage or as a job's argument.",
    );
  }
  return Math.min(byteLength - (byteLength % BYTES_PER_SLOT), MAX_BYTES);
}

function isInt32(value: unknown): boolean {
  return typeof value === "number" && (value | 0) === value;
}
