// A pool's Worker starts from this script and not from the user's module, so that a module which fails to load, and
// every exit but a kill, is reported through shared memory. Under `runSync` the owner gets no Worker events (P6).

import { DOORBELL_WORD, OWNER_SIGNAL_WORD } from "../../native/pool-memory.ts";
import { wakeSource } from "../../native/wake-source.ts";
import { LOADING_MODULE, SERVE } from "../symbols.ts";
import { Status } from "./wire.ts";

/** How often the owner may ask whether a killed Worker's thread still exists. See WorkerThread.hasEnded. */
export const LIFELINES = 64;

/** `packThrown` in brief, for a Worker that may never have loaded this package. */
const PACK_ERROR = `(thrown) => {
  const classes = [TypeError, RangeError, SyntaxError, ReferenceError, EvalError, URIError, AggregateError];
  const isError = (value) => value instanceof Error || value instanceof ResolveMessage || value instanceof BuildMessage;
  const errors = [];
  const pack = (value) => {
    if (Array.isArray(value) && value.some(isError)) return { items: value.map(pack) };
    if (isError(value)) return { object: errors.includes(value) ? errors.indexOf(value) : errors.push(value) - 1 };
    try {
      return { value: structuredClone(value) };
    } catch {}
  };
  const root = pack(thrown) ?? pack(new Error("A value that cannot be cloned was thrown."));
  const objects = [];
  for (const error of errors) {
    const fields = [];
    for (const key of new Set(["name", "message", "stack", "code", "position", ...Object.getOwnPropertyNames(error)])) {
      const slot = key in error ? pack(error[key]) : undefined;
      if (slot !== undefined) fields.push([key, Object.prototype.propertyIsEnumerable.call(error, key), slot]);
    }
    objects.push({ className: classes.find((known) => error instanceof known)?.name ?? "Error", fields, suppressed: [] });
  }
  return { root, objects };
}`;

export function bootSource(): string {
  return `const wake = ${wakeSource()};
const packError = ${PACK_ERROR};
let hasBooted = false;

// The listener stays, to keep the thread alive while the module awaits.
addEventListener("message", async ({ data: boot }) => {
  if (hasBooted) return;
  hasBooted = true;
  const { status, port, memory, table, url } = boot;
  for (let count = 0; count < ${LIFELINES}; count++) Atomics.waitAsync(status, ${Status.Lifeline}, 0);

  let failure;
  process.on("uncaughtExceptionMonitor", (error) => {
    if (process.listenerCount("uncaughtException") === 0) failure = { error };
  });
  process.on("unhandledRejection", (error) => {
    if (process.listenerCount("unhandledRejection") === 1) throw error;
  });
  process.on("exit", (code) => {
    try {
      if (failure !== undefined) port.postMessage({ kind: "failed", error: packError(failure.error) });
    } finally {
      Atomics.store(status, ${Status.ExitCode}, code);
      Atomics.store(status, ${Status.HasExited}, 1);
      Atomics.store(new Int32Array(memory), ${OWNER_SIGNAL_WORD}, 1);
      const doorbell = Atomics.load(new BigUint64Array(memory), ${DOORBELL_WORD / 2});
      if (doorbell !== 0n) wake(table, Number(doorbell & 0xffffffffn), Number(doorbell >> 32n));
    }
  });

  try {
    globalThis[Symbol.for("${LOADING_MODULE.description}")] = url;
    // From a blob, import() trusts Bun's cached listing of a folder. This reads it again, and import() reports a miss.
    try {
      Bun.resolveSync(url, "/");
    } catch {}
    const module = await import(url);
    const serve = module.default?.[Symbol.for("${SERVE.description}")];
    if (serve === undefined) port.postMessage({ kind: "no jobs" });
    else return serve(boot);
  } catch (error) {
    failure = { error };
  }
  process.exit(1);
});`;
}
