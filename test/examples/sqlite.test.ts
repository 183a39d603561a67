import { expect, test } from "bun:test";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runBun } from "../support/run-bun.ts";

const example = `${import.meta.dir}/../../examples/sqlite/main.ts`;

test("the SQLite example makes every payment, rolls back an overdraft, and removes its database", async () => {
  const temp = mkdtempSync(join(tmpdir(), "sqlite-example-"));
  try {
    expect((await runBun([example], undefined, { TMPDIR: temp, TEMP: temp })).trimEnd().split("\n")).toEqual([
      "Made 20 payments.",
      "The report counted to 2000000.",
      "Refused an overdraft: SQLiteError SQLITE_CONSTRAINT_CHECK",
      "checking: 790",
      "savings: 1210",
    ]);
    expect(readdirSync(temp).filter((name) => name.startsWith("bun-cmp-sqlite-"))).toEqual([]);
  } finally {
    rmSync(temp, { recursive: true });
  }
}, 120_000);
