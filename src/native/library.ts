import { dlopen, type FFIFunction, type Library } from "bun:ffi";

/** Every function that native/exports.zig exports. */
const symbols = {
  queue_push: { args: ["ptr", "u32", "u32", "u32"], returns: "i32" },
  queue_pop: { args: ["ptr", "u32", "u32"], returns: "i32" },
  queue_spin: { args: ["ptr", "u32", "u32", "u32"], returns: "i32" },
  queue_arm: { args: ["ptr", "u32", "u32", "u32"], returns: "i32" },
  queue_disarm: { args: ["ptr", "u32", "u32"], returns: "i32" },
  queue_wake: { args: ["ptr", "u32", "u32", "i32", "i32"], returns: "i32" },
  queue_announce_sleep: { args: ["ptr", "u32", "u32"], returns: "i32" },
  queue_end_sleep: { args: ["ptr", "u32", "u32"], returns: "i32" },
  channel_send_number: { args: ["ptr", "u32", "u32", "ptr", "u32", "f64"], returns: "i32" },
  channel_send_bytes: { args: ["ptr", "u32", "u32", "ptr", "u32", "ptr", "u32"], returns: "i32" },
  channel_close: { args: ["ptr", "u32", "u32", "ptr", "u32"], returns: "i32" },
  channel_ring: { args: ["ptr", "u32", "u32", "ptr", "u32"], returns: "i32" },
  channel_probe: { args: ["ptr", "u32", "u32", "u32"], returns: "i32" },
  channel_announce_blocked: { args: ["ptr", "u32", "u32", "ptr"], returns: "i32" },
  channel_receive: { args: ["ptr", "u32", "u32", "ptr", "ptr", "u32"], returns: "i32" },
  channel_peek: { args: ["ptr", "u32", "u32", "u32"], returns: "i32" },
  channel_listen: { args: ["ptr", "u32", "u32", "u32", "u32", "u32"], returns: "i32" },
  pool_call: { args: ["ptr", "u32", "ptr", "u32", "ptr", "u32", "u32", "u32", "ptr", "u32"], returns: "i32" },
} as const satisfies Record<string, FFIFunction>;

/** The functions of the Zig library. */
export type Native = Library<typeof symbols>["symbols"];

/** The oldest Bun that passes the test suite. `engines` in package.json says the same. */
export const OLDEST_BUN = "1.5.0";

let library: Library<typeof symbols> | undefined;

/** The Zig library, opened by this thread's first call and never closed. Throws an error that names what is wrong. */
export function native(): Native {
  library ??= openLibrary(Bun.version, `${process.platform}-${process.arch}`);
  return library.symbols;
}

/** Opens the library that suits a version of Bun and a platform such as `linux-x64`. */
export function openLibrary(bunVersion: string, platform: string): Library<typeof symbols> {
  // A canary build counts as the release that it leads to.
  if (Bun.semver.order(bunVersion.replace(/-.*/, ""), OLDEST_BUN) < 0) {
    throw new Error(`bun-cmp needs Bun ${OLDEST_BUN} or later, and this is Bun ${bunVersion}. Run \`bun upgrade\`.`);
  }
  const paths = explainFailure("find", () => (require("./prebuilt-paths.ts") as PrebuiltPaths).prebuiltPaths);
  const path = paths[platform];
  if (path === undefined) {
    throw new Error(`bun-cmp has no native library for ${platform}. It supports ${Object.keys(paths).join(", ")}.`);
  }
  // A bundle names its assets relative to itself, whereas dlopen would start from the working directory.
  return explainFailure("load", () => dlopen(path.startsWith(".") ? `${import.meta.dir}/${path}` : path, symbols));
}

type PrebuiltPaths = typeof import("./prebuilt-paths.ts");

function explainFailure<T>(verb: string, attempt: () => T): T {
  try {
    return attempt();
  } catch (cause) {
    throw new Error(
      `bun-cmp cannot ${verb} its native library: ${(cause as Error).message}\n` +
        "A file of native/prebuilt/ is probably missing or damaged. Reinstall the package, deploy a bundle together " +
        "with the libraries that `bun build` wrote beside it, or in a checkout run `bun run build:native`.",
      { cause },
    );
  }
}
