import { defineJobs, isJobCancelled } from "bun-cmp";

function isPrime(n: number): boolean {
  for (let divisor = 2; divisor * divisor <= n; divisor++) if (n % divisor === 0) return false;
  return true;
}

export default defineJobs({
  /** It polls for cancellation, so a missed deadline frees the Worker and need not kill it. */
  countPrimes(below: number) {
    let count = 0;
    for (let n = 2; n < below && !isJobCancelled(); n++) if (isPrime(n)) count++;
    return count;
  },
});
