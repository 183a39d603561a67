import { heapStats } from "bun:jsc";
import { join } from "node:path";
import { RunLoop, type RunOptions, suspend, type Work } from "bun-cmp";

type Drive = <T>(work: Work<T>, options?: RunOptions, loop?: RunLoop) => Promise<T>;

/** Both ways to drive a loop behind one signature, for `describe.each` (L1). */
export const drivers: [name: string, drive: Drive][] = [
  ["run", (work, options, loop = new RunLoop()) => loop.run(work, options)],
  ["runSync", async (work, options, loop = new RunLoop()) => loop.runSync(work, options)],
];

/** What a promise rejects with. Unlike `expect().rejects`, it does not run the event loop from inside the call. */
export function failureOf(promise: Promise<unknown>): Promise<Error> {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, but got ${String(value)}.`)),
    (error) => error,
  );
}

export const forever = () => suspend<never>(() => {});

export const hostTurn = () => new Promise((resolve) => setImmediate(resolve));

/** How many of `refs` outlive a collection. The collector scans the stack conservatively, so a few may. */
export async function survivors(refs: WeakRef<object>[]) {
  await hostTurn();
  Bun.gc(true);
  return refs.filter((ref) => ref.deref() !== undefined).length;
}

export function liveObjects() {
  Bun.gc(true);
  return heapStats().objectCount;
}

/** Starts `source` as a program of its own, with the package's exports as `cmp`. */
export function startProgram(source: string) {
  const child = Bun.spawn([process.execPath, "-e", `import * as cmp from "bun-cmp";\n${source}`], {
    cwd: join(import.meta.dir, "../.."),
    env: { ...process.env, NO_COLOR: "1", FORCE_COLOR: undefined },
    stdin: "pipe",
    stdout: "pipe",
    stderr: "pipe",
    timeout: 20_000,
    killSignal: "SIGKILL",
  });
  const reader = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  const stderr = child.stderr.text();
  let stdout = "";
  const readMore = async () => {
    const { done, value = "" } = await reader.read();
    stdout += value;
    return !done;
  };
  return {
    child,
    async printed(text: string) {
      while (!stdout.includes(text)) {
        if (!(await readMore())) throw new Error(`The program ended without printing ${text}:\n${await stderr}`);
      }
    },
    async ended() {
      while (await readMore());
      await child.exited;
      return { stdout, stderr: await stderr, exitCode: child.exitCode };
    },
  };
}

export const runProgram = (source: string) => startProgram(source).ended();
