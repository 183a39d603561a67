import { seededRandom } from "./random.ts";
import { horizonOf } from "./seed.ts";

/** A task, or anything else that takes turns. The lowest rank runs first. */
export interface Contender {
  /** Counts up from 0 in the order of spawning. -1 if it is no task. */
  readonly id: number;
  readonly slot: number;
  rank: number;
  turns: number;
}

/** How many change points an order has, drawn evenly from this list. Null ranks every turn afresh. */
const CHANGE_POINT_COUNTS = [null, null, 0, 1, 1, 2, 2, 2, 3, 4];

/**
 * Chooses among ready tasks. Most orders give each task a random rank, and send the running task to
 * the back at a few random choices: a bug that needs two exact switches is then likely, where a
 * uniform shuffle would have to win every toss between them.
 */
export class Strategy {
  /** Turns at which more than one task was ready. */
  choices = 0;
  private readonly random: () => number;
  private readonly changePoints: Set<number> | null;
  /** A task goes to the back after this many turns, or one that polls would starve the rest (L8). */
  private readonly turnLimit: number;
  private lastRank = 1;
  private readonly heap: Contender[] = [];

  constructor(seed: number) {
    const random = seededRandom(seed);
    const count = CHANGE_POINT_COUNTS[Math.floor(random() * CHANGE_POINT_COUNTS.length)] ?? null;
    const draw = (): number => Math.floor(random() * horizonOf(seed));
    this.changePoints = count === null ? null : new Set(Array.from({ length: count }, draw));
    this.turnLimit = 2 ** (5 + Math.floor(random() * 5));
    this.random = random;
  }

  add(contender: Contender): void {
    if (contender.turns === 0 || this.changePoints === null) contender.rank = this.random();
    const heap = this.heap;
    let index = heap.length;
    for (let parent = (index - 1) >> 1; index > 0 && this.rankAt(parent) > contender.rank; parent = (index - 1) >> 1) {
      heap[index] = heap[parent] as Contender;
      index = parent;
    }
    heap[index] = contender;
  }

  /** Removes the contender whose turn it is. */
  choose(): Contender | undefined {
    const heap = this.heap;
    const chosen = heap[0];
    if (chosen === undefined) return undefined;
    const isChangePoint = heap.length > 1 && this.changePoints?.has(this.choices) === true;
    if (heap.length > 1) this.choices++;
    this.removeFirst();
    if (++chosen.turns % this.turnLimit === 0 || isChangePoint) chosen.rank = ++this.lastRank;
    return chosen;
  }

  private removeFirst(): void {
    const heap = this.heap;
    const last = heap.pop() as Contender;
    if (heap.length === 0) return;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (this.rankAt(child + 1) < this.rankAt(child)) child++;
      if (this.rankAt(child) >= last.rank) break;
      heap[index] = heap[child] as Contender;
      index = child;
    }
    heap[index] = last;
  }

  private rankAt(index: number): number {
    return this.heap[index]?.rank ?? Infinity;
  }
}
