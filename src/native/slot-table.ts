/**
 * This thread's slot table and the ready queues in it. Import everything from here:
 *
 * - this file: the owner's operations on slots and queues
 * - table-memory.ts: the shared buffer, its layout and its growth
 * - wake-slot.ts: the one operation that any thread may call
 *
 * Nothing here suspends, so cancellation does not concern it. The algorithm is in native/ready_queue.zig.
 */
import {
  CODE,
  END_OF_LIST,
  INBOX,
  MAX_GENERATION,
  NEXT,
  QUEUE_TAG,
  SLOTS_PER_LINE,
  SLOTS_PER_QUEUE,
  STATE,
  table,
  takeFreshSlots,
  WORDS_PER_SLOT,
} from "./table-memory.ts";

export { threadMemory } from "./table-memory.ts";
export { wakeSlot } from "./wake-slot.ts";

/** Free slots are linked through their `next` words, so the native code refuses to push or arm one. */
let firstFreeSlot = END_OF_LIST;

/** A slot index above 0. Grows the table, and throws a RangeError once it is full (Q2). */
export function allocateSlot(): number {
  const slot = firstFreeSlot;
  if (slot === END_OF_LIST) return takeFreshSlots(1);
  const link = slot * WORDS_PER_SLOT + NEXT;
  const next = table.words[link];
  if (next === undefined) throw failure("allocate", CORRUPT);
  firstFreeSlot = next;
  table.words[link] = 0;
  return slot;
}

/** Gives back a slot that is neither armed nor queued. One with no generation left is retired for good (Q3). */
export function freeSlot(slot: number): void {
  const words = table.words;
  const state = words[slot * WORDS_PER_SLOT + STATE] as number;
  if (state > 0 || words[slot * WORDS_PER_SLOT + NEXT] !== 0) throw failure("free", SLOT_BUSY);
  if (state === -MAX_GENERATION) return;
  words[slot * WORDS_PER_SLOT + NEXT] = firstFreeSlot;
  firstFreeSlot = slot;
}

/** An empty queue, never freed: a late waker may still read its `sleeping`. Throws as `allocateSlot` does. */
export function allocateQueue(): number {
  let queue = takeFreshSlots(1);
  for (; queue % SLOTS_PER_LINE !== 0; queue = takeFreshSlots(1)) freeSlot(queue);
  takeFreshSlots(SLOTS_PER_QUEUE - 1);
  table.words[queue * WORDS_PER_SLOT + STATE] = QUEUE_TAG;
  return queue;
}

/** Appends a slot that is neither armed nor queued. It cannot run out of room (Q2). */
export function pushReady(queue: number, slot: number): void {
  const status = table.native.queue_push(table.address, table.byteLength, queue, slot);
  if (status < 0) throw failure("push", status);
}

/** Removes the oldest slot, or returns 0 if the queue is empty. */
export function popReady(queue: number): number {
  const slot = table.native.queue_pop(table.address, table.byteLength, queue);
  if (slot < 0) throw failure("pop", slot);
  return slot;
}

/** Whether `popReady` would return a slot. */
export function hasReady(queue: number): boolean {
  return spinForReady(queue, 0);
}

/** Like `hasReady`, but keeps looking for up to `iterations` of the processor's pause instruction. */
export function spinForReady(queue: number, iterations: number): boolean {
  return checked("poll", table.native.queue_spin(table.address, table.byteLength, queue, iterations)) === 1;
}

/**
 * Lets one `wakeSlot` put the slot in `queue`, and returns the generation that it must give.
 * Returns 0 if the slot is used up: free it, and allocate another.
 */
export function armSlot(queue: number, slot: number): number {
  return checked("arm", table.native.queue_arm(table.address, table.byteLength, queue, slot));
}

/** Cancels an armed slot. False if a wake claimed it first: then it is, or soon will be, in its queue (Q3). */
export function disarmSlot(slot: number): boolean {
  return checked("disarm", table.native.queue_disarm(table.address, table.byteLength, slot)) === 1;
}

/** The code of the wake that queued this slot. Read it after the slot was popped. */
export function wakeCode(slot: number): number {
  return table.words[slot * WORDS_PER_SLOT + CODE] as number;
}

/** Asks wakers to notify, and looks once more (Q5). False, with the request withdrawn, if there is work. */
export function announceSleep(queue: number): boolean {
  return checked("sleep", table.native.queue_announce_sleep(table.address, table.byteLength, queue)) === 1;
}

/** Withdraws the request of `announceSleep`. */
export function endSleep(queue: number): void {
  checked("sleep", table.native.queue_end_sleep(table.address, table.byteLength, queue));
}

/** After `announceSleep`: blocks until a wake or the timeout. It may also return for no reason. */
export function sleepSync(queue: number, timeoutMs: number): void {
  Atomics.wait(table.words, inboxWord(queue), 0, timeoutMs);
}

/**
 * After `announceSleep`: a promise for the next notification, or undefined if work arrived first. It keeps no thread
 * alive. It holds memory until it resolves, so keep a pending one and do not ask for a second.
 */
export function sleepAsync(queue: number): Promise<unknown> | undefined {
  const result = Atomics.waitAsync(table.words, inboxWord(queue), 0);
  return result.async ? result.value : undefined;
}

/** For tests: makes an idle slot look as if `generation` had been its last. */
export function setGenerationForTest(slot: number, generation: number): void {
  table.words[slot * WORDS_PER_SLOT + STATE] = -generation;
}

function inboxWord(queue: number): number {
  return queue * WORDS_PER_SLOT + INBOX;
}

// From errorCode in native/ready_queue_exports.zig.
const CORRUPT = -2;
const SLOT_BUSY = -3;

function checked(operation: string, result: number): number {
  if (result < 0) throw failure(operation, result);
  return result;
}

function failure(operation: string, status: number): Error {
  const fact =
    status === SLOT_BUSY
      ? "the slot is still armed, queued or free"
      : status === CORRUPT
        ? "its memory is corrupt"
        : "an index is out of range";
  return new Error(
    `bun-cmp's ready queue failed to ${operation}: ${fact}. ` +
      "Either something wrote to a waker's `memory`, which only `wake` may touch, or this is a bug in bun-cmp.",
  );
}
