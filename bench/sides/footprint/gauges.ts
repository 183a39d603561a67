import { heapStats } from "bun:jsc";
import { times } from "../../measure.ts";

/** Live bytes in the JavaScript heap, with the buffers that its objects own. */
export function liveBytes(): number {
  Bun.gc(true);
  return heapStats().heapSize;
}

/** Milliseconds to import `specifier`, in each of several new processes. */
export async function importTimes(specifier: string): Promise<number[]> {
  // The first process fills the caches of the file system and of Bun's transpiler.
  return times(6, () => {
    const child = Bun.spawnSync([process.execPath, `${import.meta.dir}/import-once.ts`, specifier], {
      stderr: "inherit",
    });
    if (!child.success) throw new Error(`Importing ${specifier} failed.`);
    return Number(child.stdout.toString());
  }).slice(1);
}

/** The process's use of the processor, as a percentage of one core, over several stretches of time. */
export async function idleCpu(): Promise<number[]> {
  // Start-up leaves compiling and collecting behind, on other threads.
  await Bun.sleep(300);
  const samples: number[] = [];
  while (samples.length < 3) {
    const before = process.cpuUsage();
    const start = performance.now();
    await Bun.sleep(500);
    const { user, system } = process.cpuUsage(before);
    samples.push(((user + system) / 1000 / (performance.now() - start)) * 100);
  }
  return samples;
}
