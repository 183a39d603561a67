import { resolve } from "node:path";
import { checkCount, checkMilliseconds, describeValue, isObject, UsageError } from "../../errors.ts";
import { MAX_WORKERS } from "../../native/pool-memory.ts";
import type { BlockingPoolOptions } from "../pool.ts";
import { LOADING_MODULE } from "../symbols.ts";

/** A pool's options, checked and with their defaults. */
export interface Settings {
  readonly url: string;
  readonly size: number;
  readonly concurrency: number;
  readonly killAfterMs: number;
  /** Whether it starts Workers on demand, and retires them after `idleTimeoutMs`. */
  readonly isElastic: boolean;
  readonly idleTimeoutMs: number;
  readonly data: unknown;
}

export function settingsOf(module: URL | string, options: BlockingPoolOptions, isElastic: boolean): Settings {
  if (!isObject(options))
    throw new UsageError(`A pool's options must be an object, but got ${describeValue(options)}.`);
  const {
    size = isElastic ? 64 : Math.min(navigator.hardwareConcurrency, MAX_WORKERS),
    concurrency = 1,
    killAfter = isElastic ? Infinity : 1000,
    idleTimeout = 10_000,
  } = options;
  checkCount("A pool's size", size, 1);
  if (size > MAX_WORKERS) throw new UsageError(`A pool has at most ${MAX_WORKERS} Workers, but its size is ${size}.`);
  checkCount("A pool's concurrency", concurrency, 1);
  if (isElastic && concurrency !== 1) {
    throw new UsageError(
      `A BlockingPool runs one job a thread, but its concurrency is ${concurrency}. Raise its size instead.`,
    );
  }
  checkMilliseconds("A pool's killAfter", killAfter);
  checkMilliseconds("A pool's idleTimeout", idleTimeout);
  const url = locate(module);
  if (Reflect.get(globalThis, LOADING_MODULE) === url) {
    throw new UsageError(
      `Loading ${url} makes a pool of that same module, so each Worker would start more without end. ` +
        "Keep the jobs in a module of their own, or make the pool only if (Bun.isMainThread).",
    );
  }
  // Copied now, so that what cannot be cloned throws here, and a later Worker gets what the first did.
  const data = structuredClone(options.data);
  return { url, size, concurrency, killAfterMs: killAfter, isElastic, idleTimeoutMs: idleTimeout, data };
}

/** A Worker that boots from a `blob:` has no folder of its own, so a specifier is resolved here, as `new Worker` would. */
function locate(module: URL | string): string {
  if (module instanceof URL) return module.href;
  if (typeof module !== "string" || module === "") {
    throw new UsageError(
      `A pool takes the URL of its job module, but got ${describeValue(module)}. Write new URL("./jobs.ts", import.meta.url).`,
    );
  }
  if (/^(file|blob|data):/.test(module)) return module;
  const folder = Bun.isStandaloneExecutable ? resolve(Bun.main, "..") : process.cwd();
  try {
    return Bun.pathToFileURL(Bun.resolveSync(module, folder)).href;
  } catch {
    // The Worker's import then finds the file, or fails the calls with Bun's own error.
    return Bun.pathToFileURL(resolve(folder, module)).href;
  }
}
