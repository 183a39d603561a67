import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

/** The checkout. */
export const root = join(import.meta.dir, "..");

const requirements = join(import.meta.dir, "zig-requirements.txt");
const version = /^ziglang==(\S+)/m.exec(readFileSync(requirements, "utf8"))?.[1];
const toolchain = join(root, ".toolchain");

/** The path of the pinned Zig: the one on PATH if its version matches, or else a copy fetched into .toolchain/. */
export function findZig(): string {
  const onPath = Bun.which("zig");
  if (onPath !== null && Bun.spawnSync([onPath, "version"]).stdout.toString().trim() === version) return onPath;
  const folder = join(toolchain, `zig-${version}`);
  if (!existsSync(folder)) fetchZig(folder);
  return join(folder, "ziglang", process.platform === "win32" ? "zig.exe" : "zig");
}

function fetchZig(folder: string): void {
  const python = ["python3", "python", "py"].find(
    (name) => Bun.which(name) !== null && Bun.spawnSync([name, "-m", "pip", "--version"]).success,
  );
  if (python === undefined) throw new Error(`Fetching Zig needs Python with pip. Or put Zig ${version} on PATH.`);
  console.error(`Fetching Zig ${version} into ${folder}`);
  mkdirSync(toolchain, { recursive: true });
  // The folder appears whole or not at all, even if this is interrupted or runs twice at once.
  const staging = mkdtempSync(join(toolchain, "download-"));
  try {
    const flags = ["--quiet", "--require-hashes", "--no-deps", "--no-compile", "--only-binary=:all:"];
    const pip = Bun.spawnSync([python, "-m", "pip", "install", ...flags, "--target", staging, "-r", requirements], {
      stdio: ["ignore", "inherit", "inherit"],
    });
    if (!pip.success) throw new Error(`pip could not fetch Zig ${version}, or its checksum differs. See above.`);
    if (!existsSync(folder)) renameSync(staging, folder);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
