import { Effect, Fiber, Latch } from "effect";
import { check } from "../../measure.ts";
import { importTimes, liveBytes } from "./gauges.ts";

export async function heap() {
  const count = 100_000;
  const gate = Latch.makeUnsafe();
  let ended = 0;
  const waiter = Effect.gen(function* () {
    yield* gate.await;
    ended++;
  });
  const measure = Effect.gen(function* () {
    const fibers = new Array<Fiber.Fiber<void>>(count);
    const before = liveBytes();
    for (let i = 0; i < count; i++) fibers[i] = yield* Effect.forkChild(waiter, { startImmediately: true });
    const grown = liveBytes() - before;
    yield* gate.open;
    yield* Fiber.awaitAll(fibers);
    return grown;
  });
  const bytes = await Effect.runPromise(measure);
  check(ended, count);
  return [bytes / count];
}

export const load = () => importTimes("effect");
