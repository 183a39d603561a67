// Not the globals, which a test runner may have replaced.
import { clearTimeout, setTimeout } from "node:timers";
import { realNow } from "../../core/clock.ts";
import { MAX_DELAY_MS } from "../../core/host-timer.ts";
import type { Loop } from "../../core/loop.ts";
import { NOT_SCHEDULED, nextTimerOrder, type Timer } from "../../core/timer.ts";
import { Timers } from "../../core/timers.ts";

/**
 * A pool's timers. They run on real time even under `simulate`, belong to no task, and keep nothing alive. Under
 * `runSync`, where Bun's timers never fire, the blocking loop fires them.
 */
export class Alarms {
  private readonly heap = new Timers();
  private hostTimer: ReturnType<typeof setTimeout> | null = null;
  private loop: Loop | null = null;
  private readonly loopTimer = newTimer(0, () => this.fire());

  set(delayMs: number, fire: () => void): Timer {
    const timer = newTimer(realNow() + delayMs, fire);
    this.heap.add(timer);
    if (timer.place === 0) this.schedule();
    return timer;
  }

  clear(timer: Timer): void {
    const wasNext = timer.place === 0;
    this.heap.remove(timer);
    if (wasNext) this.schedule();
  }

  followBlockingLoop(loop: Loop | null): void {
    if (loop === this.loop) return;
    this.loop?.timers.remove(this.loopTimer);
    this.loop = loop;
    this.scheduleOnLoop();
  }

  private schedule(): void {
    if (this.hostTimer !== null) clearTimeout(this.hostTimer);
    this.hostTimer = null;
    const deadlineMs = this.heap.nextDeadlineMs;
    if (deadlineMs !== Infinity) {
      const delayMs = Math.min(Math.max(1, Math.ceil(deadlineMs - realNow())), MAX_DELAY_MS);
      const dueMs = realNow() + delayMs;
      this.hostTimer = setTimeout(() => this.fire(dueMs), delayMs).unref();
    }
    this.scheduleOnLoop();
  }

  private scheduleOnLoop(): void {
    this.loop?.timers.remove(this.loopTimer);
    this.loopTimer.deadlineMs = this.heap.nextDeadlineMs;
    this.loop?.timers.add(this.loopTimer);
  }

  /** `dueMs` has passed, even if fake timers have frozen the clock. */
  private fire(dueMs = 0): void {
    this.heap.fireDue(Math.max(realNow(), dueMs));
    this.schedule();
  }
}

function newTimer(deadlineMs: number, fire: () => void): Timer {
  return { deadlineMs, order: nextTimerOrder(), place: NOT_SCHEDULED, fire };
}
