import { join } from "node:path";
import { task, wait } from "bun-cmp";

export const examplePath = (name: string) => join(import.meta.dir, "..", "..", "examples", name);

/** Starts an example that prints the port that it listens on. Disposing of it kills it. */
export const startExample = task(function* (name: string, ...args: string[]) {
  const child = Bun.spawn([process.execPath, examplePath(name), ...args], { stderr: "pipe" });
  const { value } = yield* wait(child.stdout.getReader().read());
  const port = Number(/port (\d+)/.exec(Buffer.from(value ?? []).toString())?.[1]);
  if (!port) throw new Error(`${name} did not start:\n${yield* wait(child.stderr.text())}`);
  return { child, port, [Symbol.dispose]: () => child.kill("SIGKILL") };
});
