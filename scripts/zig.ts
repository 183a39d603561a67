// Runs Zig with this script's arguments.
const zig = Bun.which("zig") ?? ".toolchain/ziglang/zig";
process.exit(Bun.spawnSync([zig, ...process.argv.slice(2)], { stdio: ["inherit", "inherit", "inherit"] }).exitCode);
