import { ResetEvent, race, run, scope, sleep, task, wait, yieldNow } from "bun-cmp";
import { check } from "../../measure.ts";
import { idleCpu, importTimes, liveBytes } from "./gauges.ts";

export async function heap() {
  const count = 1_000_000;
  const gate = new ResetEvent();
  let started = 0;
  let ended = 0;
  const waiter = task(function* () {
    started++;
    yield* gate.wait();
    ended++;
  });
  const bytes = await run(
    scope(function* (children) {
      const before = liveBytes();
      for (let i = 0; i < count; i++) children.spawn(waiter());
      while (started < count) yield* yieldNow();
      const grown = liveBytes() - before;
      gate.set();
      return grown;
    }),
  );
  check(ended, count);
  return [bytes / count];
}

export const load = () => importTimes("bun-cmp");

const forever = task(function* () {
  yield* sleep(3_600_000);
  return [];
});

export const idleLoop = () => run(race([forever(), wait(idleCpu())]));

const spin = task(function* () {
  for (;;) yield* yieldNow();
});

async function timerDelays(): Promise<number[]> {
  const delays: number[] = [];
  while (delays.length < 100) {
    const ms = 3 + (delays.length % 4);
    const due = performance.now() + ms;
    delays.push((await new Promise<number>((resolve) => setTimeout(() => resolve(performance.now()), ms))) - due);
  }
  return delays;
}

export const lateness = () =>
  run(
    scope(function* (children) {
      for (let i = 0; i < 100; i++) children.background(spin());
      return yield* wait(timerDelays);
    }),
  );
