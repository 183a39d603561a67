// Runs the pinned Zig in the checkout with this script's arguments, fetching it first if need be.
import { findZig, root } from "./toolchain.ts";

const zig = Bun.spawn([findZig(), ...process.argv.slice(2)], { cwd: root, stdio: ["inherit", "inherit", "inherit"] });
process.exit(await zig.exited);
