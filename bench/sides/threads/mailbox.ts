import type { Waker } from "bun-cmp";

/** Where one thread leaves its current waker for the other. Only the memory is posted, and only once. */
export interface Mailbox {
  readonly memory: SharedArrayBuffer;
  readonly cells: Float64Array;
}

export function openMailbox({ memory }: Waker): Mailbox {
  return { memory, cells: new Float64Array(new SharedArrayBuffer(16)) };
}

/** The `wake` that follows it orders these writes before the other thread's reads. */
export function leave({ cells }: Mailbox, waker: Waker): void {
  cells[0] = waker.slot;
  cells[1] = waker.generation;
}

export function collect({ memory, cells }: Mailbox): Waker {
  return { memory, slot: (cells[0] as number) | 0, generation: cells[1] as number };
}
