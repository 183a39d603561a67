// Four Workers wake the tasks of one loop through its native queue, each with a count of primes as the wake's code.
// This is the lowest level. For real work, a Pool starts the Workers and carries any value or error.
import { all, defer, park, run, task, type Waker, wake } from "bun-cmp";

interface Request {
  waker: Waker;
  from: number;
  to: number;
}

const RANGE = 250_000;

function countPrimes(from: number, to: number): number {
  let count = 0;
  for (let candidate = Math.max(from, 2); candidate < to; candidate++) {
    let divisor = 2;
    while (divisor * divisor <= candidate && candidate % divisor !== 0) divisor++;
    if (divisor * divisor > candidate) count++;
  }
  return count;
}

const countOnWorker = task(function* (from: number, to: number) {
  const worker = new Worker(import.meta.url);
  defer(() => worker.terminate());
  return yield* park((waker) => worker.postMessage({ waker, from, to } satisfies Request));
});

if (Bun.isMainThread) {
  const counts = await run(all([0, 1, 2, 3].map((index) => countOnWorker(index * RANGE, (index + 1) * RANGE))));
  for (const [index, count] of counts.entries()) console.log(`Worker ${index} woke its task with ${count}`);
  console.log(`Primes below ${4 * RANGE}: ${counts.reduce((sum, count) => sum + count)}`);
} else {
  addEventListener("message", ({ data }: MessageEvent<Request>) => {
    wake(data.waker, countPrimes(data.from, data.to));
  });
}
