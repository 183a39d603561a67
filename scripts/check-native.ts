// Rebuilds every library, and fails unless native/prebuilt/ holds exactly those bytes.
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "bun";
import { findZig, root } from "./toolchain.ts";

const committed = join(root, "native", "prebuilt");
const rebuilt = mkdtempSync(join(tmpdir(), "bun-cmp-native-"));
try {
  await $`${findZig()} build --prefix ${rebuilt}`.cwd(root);
  const files = new Set([committed, rebuilt].flatMap((folder) => [...new Bun.Glob("*/*").scanSync(folder)]));
  const differing = [...files].filter((file) => !sameBytes(join(committed, file), join(rebuilt, file)));
  if (differing.length === 0) {
    console.log(`All ${files.size} libraries match their sources.`);
  } else {
    console.error(`These differ from a fresh build: ${differing.sort().join(", ")}`);
    console.error("Run `bun run build:native`, and commit native/prebuilt/.");
    process.exitCode = 1;
  }
} finally {
  rmSync(rebuilt, { recursive: true, force: true });
}

function sameBytes(first: string, second: string): boolean {
  return existsSync(first) && existsSync(second) && readFileSync(first).equals(readFileSync(second));
}
