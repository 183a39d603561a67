import { readFileSync } from "node:fs";
import type { Row, Side } from "./rows.ts";

export interface Figure {
  median: number;
  /** Half the distance between the quartiles, as a share of the median. */
  spread: number;
}

/** One line of a table: our figure against a peer's, or against the row's limit. */
export interface Comparison {
  label: string;
  figure?: Figure;
  /** Above 1, ours is the smaller figure. */
  ratio: number;
  target?: number | undefined;
}

export interface Result {
  row: Row;
  ours: Figure;
  comparisons: Comparison[];
}

const SIDE_TIMEOUT_MS = 60_000;

/** Why this machine cannot run `row`, if it cannot. */
export function obstacle(row: Row): string | undefined {
  return row.pinned && Bun.which("taskset") === null ? "it needs Linux's taskset" : undefined;
}

/** Runs each side `processes` times. The sides take turns, so that a drift in the machine's speed hits them alike. */
export async function runRow(row: Row, processes: number, withPeers: boolean): Promise<Result> {
  const peers = withPeers ? row.peers : [];
  const sides = [row.ours, ...peers].map((side) => ({ side, samples: [] as number[] }));
  for (let turn = 0; turn < processes; turn++) {
    for (const { side, samples } of sides) samples.push(...(await runSide(row, side)));
  }
  const [ours, ...theirs] = sides.map(({ samples }) => summarize(samples)) as [Figure, ...Figure[]];
  const comparisons: Comparison[] = peers.map(({ label, target }, i) => {
    const figure = theirs[i] as Figure;
    return { label, figure, ratio: figure.median / ours.median, target };
  });
  if (row.limit !== undefined) comparisons.unshift({ label: "limit", ratio: row.limit / ours.median, target: 1 });
  return { row, ours, comparisons };
}

async function runSide(row: Row, { label, module, workload, size = 1 }: Side): Promise<number[]> {
  const command = [process.execPath, "side.ts", module, workload, `--size=${size}`];
  if (row.mixed) command.push("--mixed");
  if (row.pinned) command.unshift("taskset", "--cpu-list", firstAllowedCore());
  const child = Bun.spawn(command, { cwd: import.meta.dir, stderr: "inherit", timeout: SIDE_TIMEOUT_MS });
  const output = await child.stdout.text();
  if ((await child.exited) !== 0)
    throw new Error(`${label} ended with ${child.signalCode ?? `code ${child.exitCode}`}`);
  return JSON.parse(output);
}

function firstAllowedCore(): string {
  return /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
}

function summarize(samples: number[]): Figure {
  const sorted = samples.toSorted((a, b) => a - b);
  const quantile = (share: number): number => {
    const at = (sorted.length - 1) * share;
    const below = sorted[Math.floor(at)] as number;
    return below + ((sorted[Math.ceil(at)] as number) - below) * (at % 1);
  };
  const median = quantile(0.5);
  return { median, spread: median === 0 ? 0 : (quantile(0.75) - quantile(0.25)) / 2 / Math.abs(median) };
}
