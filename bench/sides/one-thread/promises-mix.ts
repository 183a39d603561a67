import { checkEach, times } from "../../measure.ts";
import { MIX_PASSES, MIX_WIDTH } from "./mix-size.ts";

async function plain(i: number) {
  return i;
}
async function record(name: string, id: number, tags: string[]) {
  await null;
  return { name, id, tags };
}
async function nested(i: number, depth: number): Promise<number> {
  return depth === 0 ? (await record("leaf", i, [])).id : await nested(i, depth - 1);
}
async function failing(i: number) {
  await null;
  throw i;
}

const kinds: ((i: number) => Promise<unknown>)[] = [
  plain,
  async (i) => await nested(i, 4),
  async (i) => Number(await Promise.resolve(`${i}`)),
  async (i) => await new Promise((resolve) => queueMicrotask(() => resolve(i))),
  async (i) => await Promise.race([new Promise(() => {}), nested(i, 1)]),
  async (i) => await failing(i).catch((reason) => reason),
  async (i) => await plain(i).finally(() => record("cleanup", i, [])),
  async (i) => (await Promise.all([i, 0.5].map(plain)))[0],
];

/** The kinds of work in bun-cmp-mix.ts that promises have a form for. */
export async function mix(): Promise<void> {
  for (let pass = 0; pass < MIX_PASSES; pass++) {
    for (const kind of kinds) checkEach(await Promise.all(times(MIX_WIDTH, kind)), MIX_WIDTH);
  }
}
