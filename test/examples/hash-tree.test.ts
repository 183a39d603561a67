import { afterEach, beforeEach, expect, test } from "bun:test";
import { mkdtempSync, rmSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const example = `${import.meta.dir}/../../examples/hash-tree/main.ts`;
const start = (path: string) =>
  Bun.spawn([process.execPath, example, path], {
    env: { ...process.env, FORCE_COLOR: undefined, NO_COLOR: "1" },
    stderr: "pipe",
    timeout: 100_000,
    killSignal: "SIGKILL",
  });

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "hash-tree-"));
});
afterEach(() => rmSync(folder, { recursive: true }));

test("every file is hashed, in order, and the progress adds up", async () => {
  const files: [string, Buffer][] = [
    ["a/big", Buffer.alloc(5_000_001, "abc")],
    ["a/deep/empty", Buffer.alloc(0)],
    ...Array.from({ length: 40 }, (_, i): [string, Buffer] => [`b/${i + 10} é%s`, Buffer.alloc(100, i)]),
  ];
  for (const [name, bytes] of files) await Bun.write(join(folder, name), bytes);

  const child = start(folder);
  const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text()]);
  const expected = files.map(([name, bytes]) => `${Bun.SHA256.hash(bytes, "hex")}  ${join(folder, name)}\n`);
  expect(stdout).toBe(expected.join(""));
  expect(stderr).toEndWith("Done: 42 files, 5004001 bytes\n");
  expect(await child.exited).toBe(0);
}, 120_000);

test("a missing folder is named, and fails the program", async () => {
  const child = start(join(folder, "missing"));
  expect(await child.stderr.text()).toMatch(/ENOENT.*missing/);
  expect(await child.exited).toBe(1);
}, 120_000);

test.skipIf(process.platform === "win32")(
  "Ctrl-C stops a job in the middle of a file",
  async () => {
    // A sparse file: it takes no space, and far longer to hash than the test may run.
    await Bun.write(join(folder, "endless"), "");
    truncateSync(join(folder, "endless"), 2 ** 40);

    const child = start(folder);
    let stderr = "";
    let isInterrupted = false;
    for await (const chunk of child.stderr) {
      stderr += Buffer.from(chunk);
      if (isInterrupted || !/Hashing: 0 files, [1-9]/.test(stderr)) continue;
      isInterrupted = true;
      child.kill("SIGINT");
    }
    expect(stderr).toMatch(/Stopped: 0 files, [1-9]\d* bytes\n$/);
    expect(await child.stdout.text()).toBe("");
    expect(await child.exited).toBe(130);
  },
  120_000,
);
