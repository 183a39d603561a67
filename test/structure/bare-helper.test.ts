import { expect, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { defer, settle, sleep, timeout, UsageError } from "bun-cmp";
import { simulate } from "bun-cmp/testing";
import { cancelAfter, scenario } from "../support/scenario.ts";

const FIXTURE = join(import.meta.dir, "fixtures/bare-helper.ts");

test("S6: a bare helper that waits in finally fails the root, whatever catches it", async () => {
  const log: string[] = [];
  function* helper() {
    try {
      yield* sleep(Infinity);
    } finally {
      yield* sleep(1);
      log.push("helper cleaned");
    }
  }
  function* caller() {
    defer(() => log.push("defer"));
    try {
      yield* helper();
      log.push("went on");
    } finally {
      yield* sleep(1);
      log.push("finally");
    }
  }
  const error = await simulate(settle(timeout(1, caller))).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(/task caller .* Wrap the helper in task\(\)/);
  expect(log).toEqual(["finally", "defer"]);
});

scenario("S6: a bare helper is fine if its finally does not wait, or if it runs in a defer", function* ({ log }) {
  function* helper(ms: number) {
    try {
      yield* sleep(ms);
    } finally {
      log.push(`helper ${ms}`);
    }
  }
  yield* cancelAfter(1, function* () {
    defer(function* () {
      yield* helper(3);
    });
    try {
      yield* helper(Infinity);
      log.push("went on");
    } finally {
      yield* sleep(1);
      yield* helper(2);
    }
  });
  expect(log).toEqual(["helper Infinity", "helper 2", "helper 3"]);
});

async function expectToldApart(script: string, rounds: number, mode = ""): Promise<void> {
  const child = Bun.spawn([process.execPath, script, String(rounds), mode], {
    cwd: join(script, ".."),
    stderr: "inherit",
  });
  const counts = await new Response(child.stdout).json();
  expect(counts).toEqual({ refused: rounds, unwound: rounds, cleaned: rounds, wentOn: 0, isRestored: true });
}

test("S6: a bare helper is told from a task when hot", () => expectToldApart(FIXTURE, 5000), 60_000);

test(
  "S6: a bare helper is told from a task at stackTraceLimit 0",
  () => expectToldApart(FIXTURE, 10, "no-stacks"),
  60_000,
);

test("S6: a bare helper is told from a task when minified", async () => {
  const outdir = mkdtempSync(join(tmpdir(), "bun-cmp-minified-"));
  try {
    await Bun.build({ entrypoints: [FIXTURE], outdir, target: "bun", minify: true });
    await expectToldApart(join(outdir, "bare-helper.js"), 1000);
  } finally {
    rmSync(outdir, { recursive: true });
  }
}, 60_000);
