import { expect, test } from "bun:test";
import { BlockingPool, forEach, Pool, settle, timeout, transfer } from "bun-cmp";
import { seededRandom } from "../../src/testing/random.ts";
import { drivers } from "../core/support.ts";
import type jobs from "./fixtures/chaos-jobs.ts";
import { fixture, TIMEOUT_MS, until } from "./support.ts";

const firstSeed = Number(process.env.SEED ?? 1);
const callCount = Number(process.env.CALLS ?? 400);

test.each(drivers)(
  "under %s, random subjobs, transfers, timeouts and deaths leave no job behind and mix up no result",
  async (name, drive) => {
    const isBlocking = (firstSeed + name.length) % 3 === 0;
    const options = { size: 3, concurrency: isBlocking ? 1 : 1 + (firstSeed % 3), killAfter: 200 };
    await using pool = new (isBlocking ? BlockingPool : Pool)<typeof jobs>(fixture("chaos-jobs"), options);
    const random = seededRandom(firstSeed);
    let successes = 0;
    const call = function* (_: unknown, index: number) {
      const bytes = new Uint8Array(100).fill(index);
      const job = pool.jobs.wander(
        Math.floor(random() * 2 ** 30),
        3,
        index % 3 ? bytes : transfer(bytes, [bytes.buffer]),
      );
      const outcome = yield* settle(timeout(index % 2 ? random() * 10 : Infinity, job));
      if (outcome.status === "rejected") {
        if (!/RangeError|WorkerExitError|TimeoutError/.test(outcome.reason.name)) throw outcome.reason;
        return;
      }
      expect(outcome.value.at(-1)).toBe(index & 255);
      successes++;
    };
    await drive(forEach(Array(callCount), call, { concurrency: 8 }));
    expect(successes).toBeGreaterThan(callCount / 10);
    await drive(until(() => Bun.deepMatch({ queued: 0, running: 0 }, pool.stats())));
  },
  TIMEOUT_MS,
);
