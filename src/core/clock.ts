let skewMs = 0;
let latestMs = 0;

/** `performance.now()`, kept monotonic: a test runner's fake timers set that back to zero. */
export function realNow(): number {
  const nowMs = performance.now() + skewMs;
  if (nowMs >= latestMs) latestMs = nowMs;
  else skewMs += latestMs - nowMs;
  return latestMs;
}

/** Whether `bun:test`'s fake timers have frozen every clock. */
export function timersAreFake(): boolean {
  return "clock" in globalThis.setTimeout;
}

/** Real time has reached `deadlineMs`, so a frozen clock must too, or timers would hang. */
export function thawUntil(deadlineMs: number): void {
  if (!timersAreFake()) return;
  skewMs += Math.max(0, deadlineMs - realNow());
  latestMs = Math.max(latestMs, deadlineMs);
}
