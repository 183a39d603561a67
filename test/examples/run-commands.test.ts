import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "bun-cmp";
import { exec } from "bun-cmp/io";
import { examplePath } from "../io/start-example.ts";
import { isRunning, scratchFolder } from "../io/support.ts";

setDefaultTimeout(60_000);
const bun = process.execPath;
const runCommands = (words: string[], cwd?: string) =>
  run(exec([bun, examplePath("run-commands.ts"), ...words], { cwd }));

test("the runner prints the output of every command", async () => {
  const { exitCode, stdout } = await runCommands([bun, "-p", "6 * 7", "--", bun, "-p", "'a b'.length"]);
  expect(stdout.toString().match(/^ok: /gm)).toHaveLength(2);
  expect(stdout.toString()).toContain("42");
  expect(exitCode).toBe(0);
});

test("the runner stops the other commands at the first failure", async () => {
  using folder = scratchFolder();
  const endless =
    "fs.writeFileSync('new', String(process.pid)); fs.renameSync('new', 'pid'); setInterval(() => {}, 99)";
  const failing = "while (!fs.existsSync('pid')) await Bun.sleep(2); process.exit(3)";
  const { exitCode, stderr } = await runCommands([bun, "-e", endless, "--", bun, "-e", failing], folder.path);
  expect(stderr.toString()).toContain("failed (exit code 3)");
  expect(exitCode).toBe(1);
  expect(isRunning(Number(readFileSync(join(folder.path, "pid"), "utf8")))).toBe(false);
});

test("the runner names a missing program", async () => {
  const { exitCode, stderr } = await runCommands(["no-such-program-here"]);
  expect(stderr.toString()).toContain('Cannot run "no-such-program-here"');
  expect(exitCode).toBe(1);
});
