// Divide and conquer: one job splits into uneven halves, and idle Workers steal them.
//   bun examples/count-primes/main.ts [limit]

import { availableParallelism } from "node:os";
import { main, now, Pool, task, use } from "bun-cmp";
import type jobs from "./jobs.ts";

const limit = Number(process.argv[2] ?? 5_000_000);
if (!Number.isSafeInteger(limit) || limit < 0) {
  console.error("Usage: bun examples/count-primes/main.ts [count the primes below this whole number]");
  process.exit(2);
}

const countOn = task(function* (size: number) {
  const pool = yield* use(new Pool<typeof jobs>(new URL("./jobs.ts", import.meta.url), { size }));
  const start = now();
  const primes = yield* pool.jobs.countPrimes(0, limit);
  const { completed, stolen } = pool.stats();
  const ms = Math.round(now() - start);
  console.log(`Pool of ${size}: ${primes} primes below ${limit} in ${ms} ms (${completed} jobs, ${stolen} stolen)`);
});

await main(function* () {
  yield* countOn(1);
  yield* countOn(Math.max(2, availableParallelism()));
});
