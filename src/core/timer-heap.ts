export const NOT_SCHEDULED = -1;

export interface Timer {
  deadlineMs: number;
  /** From `nextTimerOrder`. Breaks ties, first come first served (S10). */
  order: number;
  /** Owned by the heap. Starts as NOT_SCHEDULED. */
  heapIndex: number;
  fire(): void;
}

let timersMade = 0;

export function nextTimerOrder(): number {
  return timersMade++;
}

function isEarlier(a: Timer, b: Timer): boolean {
  return a.deadlineMs < b.deadlineMs || (a.deadlineMs === b.deadlineMs && a.order < b.order);
}

/** A loop's timers, as a binary heap whose entries know their place, so that removal is O(log n) (S8). */
export class TimerHeap {
  private readonly timers: Timer[] = [];

  get nextDeadlineMs(): number {
    return this.timers.length === 0 ? Infinity : (this.timers[0] as Timer).deadlineMs;
  }

  /** A timer that can never fire is left out, so that it hides no deadlock. */
  add(timer: Timer): void {
    if (timer.deadlineMs === Infinity) return;
    this.timers.push(timer);
    this.siftUp(timer, this.timers.length - 1);
  }

  remove(timer: Timer): void {
    const index = timer.heapIndex;
    if (index === NOT_SCHEDULED) return;
    timer.heapIndex = NOT_SCHEDULED;
    const last = this.timers.pop() as Timer;
    if (last !== timer) this.siftUp(last, this.sinkHole(index));
  }

  /** Fires the timers that are due, in order, and says whether there were any. */
  fireDue(nowMs: number): boolean {
    if (this.nextDeadlineMs > nowMs) return false;
    do {
      const timer = this.timers[0] as Timer;
      this.remove(timer);
      timer.fire();
    } while (this.nextDeadlineMs <= nowMs);
    return true;
  }

  private siftUp(timer: Timer, from: number): void {
    let index = from;
    while (index > 0) {
      const parentIndex = (index - 1) >> 1;
      const parent = this.timers[parentIndex] as Timer;
      if (!isEarlier(timer, parent)) break;
      this.place(parent, index);
      index = parentIndex;
    }
    this.place(timer, index);
  }

  /** Moves a hole down to a leaf: one comparison a level, since the last timer nearly always belongs there. */
  private sinkHole(from: number): number {
    const timers = this.timers;
    let index = from;
    for (let child = 2 * index + 1; child < timers.length; child = 2 * index + 1) {
      if (child + 1 < timers.length && isEarlier(timers[child + 1] as Timer, timers[child] as Timer)) child++;
      this.place(timers[child] as Timer, index);
      index = child;
    }
    return index;
  }

  private place(timer: Timer, index: number): void {
    this.timers[index] = timer;
    timer.heapIndex = index;
  }
}
