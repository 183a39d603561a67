// bun:sqlite blocks its thread. Behind a BlockingPool, a slow query holds up neither this loop nor other queries.
//   bun examples/sqlite/main.ts

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BlockingPool, defer, forEach, main, scope, use } from "bun-cmp";
import type jobs from "./jobs.ts";

await main(function* () {
  const folder = mkdtempSync(join(tmpdir(), "bun-cmp-sqlite-"));
  defer(() => rmSync(folder, { recursive: true }));
  // Cleanup runs last in, first out, so the connections close before their folder goes.
  const { jobs: bank } = yield* use(
    new BlockingPool<typeof jobs>(new URL("./jobs.ts", import.meta.url), { size: 4, data: join(folder, "bank.db") }),
  );

  yield* bank.createAccounts(["checking", "savings"], 1000);

  yield* scope(function* (children) {
    const report = children.spawn(bank.countTo(2_000_000));
    const amounts = Array.from({ length: 20 }, (_, i) => i + 1);
    yield* forEach(amounts, (amount) => bank.pay("checking", "savings", amount), { concurrency: 3 });
    console.log(`Made ${amounts.length} payments.`);
    console.log(`The report counted to ${yield* report.join()}.`);
  });

  try {
    yield* bank.pay("checking", "savings", 5000);
  } catch (error) {
    // The error comes from another thread with its name, code and stack.
    if (!(error instanceof Error && "code" in error && error.code === "SQLITE_CONSTRAINT_CHECK")) throw error;
    console.log(`Refused an overdraft: ${error.name} ${error.code}`);
  }

  for (const { name, balance } of yield* bank.balances()) console.log(`${name}: ${balance}`);
});
