import { expect, test } from "bun:test";
import { runBun } from "../support/run-bun.ts";

const example = `${import.meta.dir}/../../examples/count-primes/main.ts`;

test("the primes below a million are counted alike on one Worker and on several", async () => {
  const [alone, together] = (await runBun([example, "1000000"])).split("\n");
  expect(alone).toMatch(/^Pool of 1: 78498 primes .* \(127 jobs, 0 stolen\)$/);
  expect(together).toMatch(/^Pool of \d+: 78498 primes .* \(127 jobs, \d+ stolen\)$/);
}, 120_000);
