import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const example = `${import.meta.dir}/../../examples/file-pipeline.ts`;
const scratch = mkdtempSync(join(tmpdir(), "bun-cmp-pipeline-"));
afterAll(() => rmSync(scratch, { recursive: true }));

async function digest(content: string | Uint8Array) {
  const folder = mkdtempSync(join(scratch, "case-"));
  await Bun.write(join(folder, "in"), content);
  const child = Bun.spawn([process.execPath, example, "in", "out"], { cwd: folder, stderr: "pipe" });
  const [stderr, exitCode] = await Promise.all([child.stderr.text(), child.exited]);
  return { stderr, exitCode, files: readdirSync(folder).sort(), output: Bun.file(join(folder, "out")) };
}

test("the file pipeline keeps the order of lines, with CRLF and no final line ending", async () => {
  const lines = Array.from({ length: 20_000 }, (_, index) => `línea ${index}`);
  const { exitCode, files, output } = await digest(lines.join("\r\n"));
  expect({ exitCode, files }).toEqual({ exitCode: 0, files: ["in", "out"] });
  expect(await output.text()).toBe(lines.map((line) => `${Bun.SHA256.hash(line, "hex")} ${line}\n`).join(""));
}, 60_000);

test("the file pipeline leaves no partial file after a failure", async () => {
  const { exitCode, files, stderr } = await digest(Buffer.concat([Buffer.from("ok\n".repeat(5000)), Buffer.of(0xff)]));
  expect({ exitCode, files }).toEqual({ exitCode: 1, files: ["in"] });
  expect(stderr).toMatch(/not valid|invalid/i);
}, 60_000);
