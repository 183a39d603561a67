// What only a whole program shows: its exit, its output, its CPU time, and life outside the checkout.
import { expect, setDefaultTimeout, test } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LOADING_MODULE } from "../../src/threads/symbols.ts";
import { runProgram } from "../core/support.ts";
import { runBun, runCommand } from "../support/run-bun.ts";
import { fixture } from "./support.ts";

setDefaultTimeout(120_000);

const withRig = (source: string) => runProgram(`import { rigged } from "./test/threads/support.ts";\n${source}`);

test.concurrent("P7: an idle pool uses no CPU and does not keep the process alive", async () => {
  const { stdout, exitCode } = await withRig(`
    const { jobs } = rigged({ size: 2 });
    await cmp.run(cmp.all([jobs.echo(1), rigged({ isBlocking: true }).jobs.echo(2)]));
    // The JIT and the collector work for a while after a start, so one quiet spell is enough.
    for (let share = 1; share > 0.02; ) {
      const before = process.cpuUsage();
      await Bun.sleep(250);
      const { user, system } = process.cpuUsage(before);
      share = (user + system) / 250_000;
    }
    console.log("quiet");`);
  expect([stdout, exitCode]).toEqual(["quiet\n", 0]);
});

test.concurrent("P5: after a spinning job is cancelled, the pool closes and the process exits", async () => {
  const { stdout, exitCode } = await withRig(`
    const { pool, jobs, hear } = rigged({ size: 1, killAfter: 20 });
    const controller = new AbortController();
    const call = cmp.run(jobs.spin(), { signal: controller.signal }).catch((error) => error.name);
    await cmp.run(hear("spinning"));
    controller.abort();
    await pool.close();
    console.log(await call);`);
  expect([stdout, exitCode]).toEqual(["AbortError\n", 0]);
});

test.concurrent.each(["run", "runSync"])("P5: under %s, threads that cannot be stopped reach a cap", async (mode) => {
  const { stdout, exitCode } = await withRig(`
    const { jobs, hear } = rigged({ size: 1, killAfter: 0 });
    await new cmp.RunLoop().${mode}(function* () {
      for (let stuck = 0; ; stuck++) {
        const outcome = yield* cmp.settle(cmp.race([jobs.sleepSync(600_000), hear("stuck")]));
        if (outcome.status === "rejected") return console.log(outcome.reason.name, outcome.reason.message);
      }
    });`);
  expect(stdout).toMatch(/^WorkerExitError .* 16 that it killed are stuck/);
  expect(exitCode).toBe(0);
});

// Not in this process, since `bun test` keeps a Worker's uncaught errors from its `process` listeners.
test.concurrent.each(["run", "runSync"])(
  "P6: under %s, a stray error is the cause of the WorkerExitError",
  async (mode) => {
    const { stdout, stderr } = await withRig(`
    const { jobs } = rigged({ size: 1 });
    const outcomes = await new cmp.RunLoop().${mode}(cmp.allSettled([jobs.crash("throw"), jobs.crash("reject")]));
    for (const { reason } of outcomes) console.log(reason.name, String(reason.cause));`);
    expect([stdout, stderr]).toEqual(["WorkerExitError RangeError: stray\n".repeat(2), ""]);
  },
);

test.concurrent("P6: a Worker that dies while idle is reported, and not restarted until a call needs it", async () => {
  const module = `import { defineJobs } from ${JSON.stringify(import.meta.resolve("bun-cmp"))};
    setInterval(() => {
      if (!(Symbol.for("${LOADING_MODULE.description}") in globalThis)) throw new Error("doomed at birth");
    }, 1);
    export default defineJobs({});`;
  const { stdout, stderr } = await runProgram(`
    const pool = new cmp.Pool(URL.createObjectURL(new File([${JSON.stringify(module)}], "jobs.js")), { size: 1 });
    while (pool.stats().workers > 0) await Bun.sleep(5);
    console.log("empty");`);
  expect(stdout).toBe("empty\n");
  expect(stderr).toContain("doomed at birth");
});

test.concurrent("P6: after many replacements, some during a fetch, the pool works and has let go of the old Workers", async () => {
  // REPLACEMENTS=500 is the full trial.
  const count = process.env.REPLACEMENTS ?? "30";
  const { late, stats } = JSON.parse(await runBun([Bun.fileURLToPath(fixture("replacements")), count]));
  expect(stats).toMatchObject({ workers: 1, queued: 0, running: 0, completed: Number(count) + 2 });
  expect(late.workerObjects).toBeLessThan(15);
});

const PROGRAM = `import { all, Pool, RunLoop, run, SharedChannel } from "bun-cmp";
const pool = new Pool(new URL("./work/jobs.ts", import.meta.url), { size: 2 });
try {
  // The sender fills the channel under runSync, so the relay runs too.
  const channel = new SharedChannel(1);
  const [, first] = new RunLoop().runSync(all([pool.jobs.count(channel.handle), channel.receive()]));
  console.log(first, await run(pool.jobs.double(21)), await run(pool.jobs.exit()).catch((error) => error.name));
} catch (error) {
  console.log(error.message);
}
await pool.close();`;

const JOBS = `import { defineJobs, RunLoop, Sender, subjob } from "bun-cmp";
const double = (n) => 2 * n;
export default defineJobs({
  add: double,
  *double(n) { return yield* subjob(double, n); },
  exit: () => process.exit(1),
  count(handle) {
    console.log("from a Worker");
    const sender = new Sender(handle);
    new RunLoop().runSync(function* () { yield* sender.send("one"); yield* sender.send("two"); });
  },
});`;

test.concurrent("P6: a pool works from an installed package and in a compiled executable", async () => {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "bun-cmp-pool-")));
  try {
    const [tarball, project] = [join(scratch, "bun-cmp.tgz"), join(scratch, "project")];
    await runBun(["pm", "pack", "--filename", tarball], join(import.meta.dir, "..", ".."));
    mkdirSync(project);
    await Bun.write(join(project, "package.json"), "{}");
    await Bun.write(join(project, "main.ts"), PROGRAM);
    await Bun.write(join(project, "work", "jobs.ts"), JOBS);
    await runBun(["add", tarball], project, { BUN_INSTALL_CACHE_DIR: join(scratch, "cache") });
    const expected = "from a Worker\none 42 WorkerExitError\n";
    expect(await runBun(["main.ts"], project)).toBe(expected);

    const [whole, partial] = [join(scratch, "whole.exe"), join(scratch, "partial.exe")];
    await runBun(["build", "--compile", "--minify", "main.ts", "work/jobs.ts", "--outfile", whole], project);
    await runBun(["build", "--compile", "--minify", "main.ts", "--outfile", partial], project);
    rmSync(project, { recursive: true });
    expect(await runCommand([whole], scratch)).toBe(expected);
    expect(await runCommand([partial], scratch)).toMatch(/work\/jobs\.ts is not in this executable.*entry point/);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
});

test.concurrent("a pool finds a module that was written after Bun had read its folder", async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "bun-cmp-late-")));
  try {
    const library = JSON.stringify(Bun.resolveSync("bun-cmp", import.meta.dir));
    const jobs = `import { defineJobs } from ${library}; export default defineJobs({ answer: () => 42 });`;
    await Bun.write(
      join(folder, "main.ts"),
      `import { Pool, run } from ${library};
      const url = new URL("./jobs.ts", import.meta.url);
      await Bun.write(url, ${JSON.stringify(jobs)});
      console.log(await run(new Pool(url, { size: 1 }).jobs.answer()));`,
    );
    expect(await runBun(["main.ts"], folder)).toBe("42\n");
  } finally {
    rmSync(folder, { recursive: true });
  }
});
