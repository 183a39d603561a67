import { expect, test } from "bun:test";
import { join } from "node:path";
import { runBun } from "../support/run-bun.ts";

const root = join(import.meta.dir, "..", "..");

test("examples/basic.ts", async () => {
  expect(await runBun(["run", "examples/basic.ts"], root)).toBe("Coroutine result: 42\n");
}, 60_000);

test("examples/workers.ts", async () => {
  const output = await runBun(["run", "examples/workers.ts"], root);
  expect(output.match(/^Worker \d woke/gm)).toHaveLength(4);
  expect(output).toEndWith("Primes below 1000000: 78498\n");
}, 60_000);
