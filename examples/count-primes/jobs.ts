import { all, type Coroutine, defineJobs, subjob, task } from "bun-cmp";

/** A range this short is not worth offering to another Worker. */
const LEAF_LENGTH = 20_000;

function isPrime(n: number): boolean {
  if (n % 2 === 0) return n === 2;
  for (let divisor = 3; divisor * divisor <= n; divisor += 2) if (n % divisor === 0) return false;
  return n > 1;
}

/** Counts the primes from `from` up to, but not including, `to`. */
const countPrimes = task(function* (from: number, to: number): Coroutine<number> {
  if (to - from <= LEAF_LENGTH) {
    let count = 0;
    for (let n = from; n < to; n++) if (isPrime(n)) count++;
    return count;
  }
  // Larger numbers take longer to test, so the halves are uneven. A Worker that runs out of work steals more.
  const middle = Math.floor((from + to) / 2);
  const [lower, upper] = yield* all([subjob(countPrimes, from, middle), subjob(countPrimes, middle, to)]);
  return lower + upper;
});

export default defineJobs({ countPrimes });
