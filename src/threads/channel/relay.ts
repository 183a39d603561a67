// A thread can sleep on one word only. A loop under `runSync` sleeps on its own queue, which a channel's receiver has
// never seen and cannot be sent. So a helper Worker waits on the channel's word for it, and wakes it in the usual way.

import { threadMemory } from "../../native/slot-table.ts";
import { wakeSource } from "../../native/wake-source.ts";
import { startBlobWorker } from "../blob-worker.ts";

/** One wait on a word of shared memory. */
export interface Watch {
  /** A watcher has one wait at a time, so one that is asked again only gets a new waker. */
  readonly watcher: number;
  readonly memory: SharedArrayBuffer;
  readonly word: number;
  readonly expected: number;
  readonly timeoutMs: number;
  readonly slot: number;
  readonly generation: number;
}

let relay: Worker | undefined;

/** Wakes the slot once the word is notified or differs. The first call on a thread starts that thread's helper. */
export function relayWake(watch: Watch): void {
  if (relay === undefined) {
    relay = startBlobWorker(relaySource());
    relay.postMessage(threadMemory());
  }
  relay.postMessage(watch);
}

/** Ends the waits on a word, also one that the helper has yet to begin. */
export function relayNotify(memory: SharedArrayBuffer, word: number): void {
  relay?.postMessage({ memory, word });
}

function relaySource(): string {
  return `const wake = ${wakeSource()};
const watches = new Map();
let table;
onmessage = async ({ data }) => {
  if (table === undefined) {
    table = data;
    return;
  }
  if (data.watcher === undefined) {
    Atomics.notify(new Int32Array(data.memory), data.word);
    return;
  }
  const isWatched = watches.has(data.watcher);
  watches.set(data.watcher, data);
  if (isWatched) return;
  await Atomics.waitAsync(new Int32Array(data.memory), data.word, data.expected, data.timeoutMs).value;
  const { slot, generation } = watches.get(data.watcher);
  watches.delete(data.watcher);
  wake(table, slot, generation);
};`;
}
