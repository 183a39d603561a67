import { expect, test } from "bun:test";
import { cpSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import manifest from "../../package.json";
import { OLDEST_BUN, openLibrary } from "../../src/native/library.ts";
import { prebuiltPaths } from "../../src/native/prebuilt-paths.ts";

const root = join(import.meta.dir, "..", "..");
const platform = `${process.platform}-${process.arch}`;

test("too old a Bun is named, with the version that is needed", () => {
  expect(() => openLibrary("1.2.23", platform)).toThrow(`needs Bun ${OLDEST_BUN} or later, and this is Bun 1.2.23`);
  for (const version of [OLDEST_BUN, `${OLDEST_BUN}-canary.1+abc`, "1.10.0", "2.0.0"]) {
    expect(openLibrary(version, platform).symbols.queue_pop).toBeFunction();
  }
  expect(manifest.engines.bun).toBe(`>=${OLDEST_BUN}`);
});

test("an unsupported platform is named, with those that are supported", () => {
  expect(() => openLibrary(Bun.version, "freebsd-x64")).toThrow(/no native library for freebsd-x64.*linux-arm64/);
});

test.each([
  ["missing", (library: string) => rmSync(library), "cannot find its native library"],
  ["damaged", (library: string) => writeFileSync(library, "not a library"), "cannot load its native library"],
])(
  "a %s library is named at the first use, not at the import",
  async (_, spoil, message) => {
    const copy = mkdtempSync(join(tmpdir(), "bun-cmp-library-"));
    try {
      for (const path of ["src", "native/prebuilt"]) cpSync(join(root, path), join(copy, path), { recursive: true });
      const folder = join(copy, "native", "prebuilt", platform);
      const file = readdirSync(folder)[0] as string;
      spoil(join(folder, file));
      const program = `import { allocateSlot } from "./src/native/slot-table.ts";
      console.log("imported");
      try { allocateSlot(); } catch (error) { console.log(error.message); }`;
      const output = await $`${process.execPath} -e ${program}`.cwd(copy).text();
      expect(output).toStartWith(`imported\nbun-cmp ${message}`);
      expect(output).toContain(file);
    } finally {
      rmSync(copy, { recursive: true, force: true });
    }
  },
  30_000,
);

test.each(["linux-x64", "linux-arm64"])("Q4: the %s library needs no libc, and imports nothing", async (name) => {
  const elf = Buffer.from(await Bun.file(prebuiltPaths[name] as string).arrayBuffer());
  const [DYNAMIC, DYNAMIC_SYMBOLS, NEEDED] = [6, 11, 1];
  /** The offsets of the entries in the section of one type. */
  const entries = (type: number) => {
    const headers = Array.from({ length: elf.readUInt16LE(60) }, (_, index) => elf.readUInt32LE(40) + index * 64);
    const header = headers.find((offset) => elf.readUInt32LE(offset + 4) === type) as number;
    const size = elf.readUInt32LE(header + 56);
    return Array.from(
      { length: elf.readUInt32LE(header + 32) / size },
      (_, i) => elf.readUInt32LE(header + 24) + i * size,
    );
  };
  expect(entries(DYNAMIC).filter((offset) => elf.readUInt32LE(offset) === NEEDED)).toEqual([]);
  const symbols = entries(DYNAMIC_SYMBOLS).slice(1);
  expect(symbols.length).toBeGreaterThan(0);
  expect(symbols.filter((offset) => elf.readUInt16LE(offset + 6) === 0)).toEqual([]);
});
