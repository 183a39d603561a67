// The smallest program: one hop through the native ready queue, then a call of one task from another.
import { RunLoop, type Scheduler, task } from "bun-cmp";

const compute = task(function* () {
  return 42;
});

const report = task(function* (scheduler: Scheduler) {
  // Suspends to the back of the loop's queue.
  yield* scheduler.schedule();
  const result = yield* compute();
  console.log(`Coroutine result: ${result}`);
});

using loop = new RunLoop();
await loop.run(report(loop.scheduler));
