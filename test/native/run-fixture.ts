import { join } from "node:path";
import { runBun } from "../support/run-bun.ts";

/** Runs a program of fixtures/ in a process of its own, and so on a new slot table. Returns the JSON that it prints. */
export async function runFixture(name: string, ...args: string[]) {
  return JSON.parse(await runBun([join(import.meta.dir, "fixtures", name), ...args]));
}
