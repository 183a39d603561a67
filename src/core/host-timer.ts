// Not the globals, which a test runner may have replaced.
import { clearTimeout, setTimeout } from "node:timers";
import { realNow, thawUntil, timersAreFake } from "./clock.ts";

/** The longest delay that Bun takes without a warning. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** A loop's one timer on Bun's event loop (S10). While set, it also keeps the process alive (L7). */
export class HostTimer {
  private handle: ReturnType<typeof setTimeout> | null = null;
  /** Under fake timers the loop answers to both clocks, whichever gets there first. */
  private fakeHandle: ReturnType<typeof globalThis.setTimeout> | null = null;
  private dueMs = Infinity;
  private delayMs = Infinity;
  private readonly onFire: () => void;

  constructor(onFire: () => void) {
    this.onFire = onFire;
  }

  /** Whether it will fire by `deadlineMs`, and within `maxDelayMs` from now. It reads no clock. */
  covers(deadlineMs: number, maxDelayMs: number): boolean {
    return this.handle !== null && this.dueMs <= deadlineMs && this.delayMs <= maxDelayMs;
  }

  set(deadlineMs: number, maxDelayMs: number): void {
    this.clear();
    const nowMs = realNow();
    this.delayMs = Math.min(Math.max(1, Math.ceil(deadlineMs - nowMs)), maxDelayMs, MAX_DELAY_MS);
    this.dueMs = Math.min(deadlineMs, nowMs + this.delayMs);
    this.handle = setTimeout(this.fire, this.delayMs);
    if (timersAreFake() && deadlineMs !== Infinity) this.fakeHandle = globalThis.setTimeout(this.fire, this.delayMs);
  }

  clear(): void {
    if (this.handle !== null) clearTimeout(this.handle);
    if (this.fakeHandle !== null) globalThis.clearTimeout(this.fakeHandle);
    this.handle = null;
    this.fakeHandle = null;
  }

  private readonly fire = (): void => {
    thawUntil(this.dueMs);
    this.clear();
    this.onFire();
  };
}
