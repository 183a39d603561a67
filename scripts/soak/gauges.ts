import { heapStats } from "bun:jsc";
import { readdirSync } from "node:fs";

interface Gauge {
  name: string;
  read(): number;
  /** How far the late level may stand above the early one. */
  slack: number;
}

const MIB = 2 ** 20;

function heapMib(): number {
  Bun.gc(true);
  return heapStats().heapSize / MIB;
}

const linuxGauges: Gauge[] = [
  { name: "descriptors", read: () => readdirSync("/proc/self/fd").length, slack: 16 },
  { name: "threads", read: () => readdirSync("/proc/self/task").length, slack: 8 },
];

export const gauges: Gauge[] = [
  // The heap takes about a minute and 7 MiB to settle, so a short soak sees part of that climb.
  { name: "heap MiB", read: heapMib, slack: 8 },
  { name: "resident MiB", read: () => process.memoryUsage.rss() / MIB, slack: 96 },
  ...(process.platform === "linux" ? linuxGauges : []),
];

/** The medians of the second and the last quarter. The first is for warming up. */
export function levels(samples: readonly number[]): { early: number; late: number } {
  const medianOfQuarter = (quarter: number): number => {
    const start = Math.floor((samples.length * quarter) / 4);
    const part = samples.slice(start, Math.max(start + 1, Math.floor((samples.length * (quarter + 1)) / 4)));
    return part.sort((a, b) => a - b)[part.length >> 1] ?? 0;
  };
  return { early: medianOfQuarter(1), late: medianOfQuarter(3) };
}
