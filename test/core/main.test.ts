import { describe, expect, test } from "bun:test";
import { main, UsageError, yieldNow } from "bun-cmp";
import { failureOf, runProgram, startProgram } from "./support.ts";

const SLOW = 30_000;

/** Sends the first signal once the root waits, and any second one once its cleanup has begun. */
async function signalled(cleanup: string, signals: NodeJS.Signals[], { before = "", options = "" } = {}) {
  const program = startProgram(`
    ${before}
    await cmp.main(function* service() {
      cmp.defer(function* () { console.log("cleaning"); ${cleanup}; console.log("cleaned"); });
      console.log("ready");
      yield* cmp.sleep(Infinity);
    }, { ${options} });
  `);
  for (const [index, signal] of signals.entries()) {
    await program.printed(index === 0 ? "ready" : "cleaning");
    program.child.kill(signal);
  }
  return program.ended();
}

test.concurrent(
  "a root that returns exits 0 and prints nothing, and keeps an exit code that it set",
  async () => {
    expect(await runProgram("await cmp.main(cmp.sleep(1));")).toEqual({ stdout: "", stderr: "", exitCode: 0 });
    expect((await runProgram("await cmp.main(function* () { process.exitCode = 3; });")).exitCode).toBe(3);
  },
  SLOW,
);

test.concurrent(
  "S3: every failure is printed, and the exit code is 1",
  async () => {
    const { stderr, exitCode } = await runProgram(`
    await cmp.main(function* () {
      cmp.defer(() => { throw "100%s " + "third"; });
      cmp.defer(() => { throw new Error("sec" + "ond"); });
      throw new Error("fir" + "st");
    });
  `);
    expect(stderr).toMatch(/first.*second.*100%s third/s);
    expect(exitCode).toBe(1);
  },
  SLOW,
);

test.concurrent(
  "a thrown undefined is a failure too",
  async () => {
    expect((await runProgram("await cmp.main(function* () { throw undefined; });")).exitCode).toBe(1);
  },
  SLOW,
);

describe.skipIf(process.platform === "win32")("signals", () => {
  test.concurrent.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const)(
    "%s cancels the root, and exits %d after the cleanup",
    async (signal, exitCode) => {
      const ending = await signalled("yield* cmp.sleep(5)", [signal]);
      expect(ending).toEqual({ stdout: "ready\ncleaning\ncleaned\n", stderr: "", exitCode });
    },
    SLOW,
  );

  test.concurrent(
    "a cleanup that fails after a signal is printed, and exits 1",
    async () => {
      const { stderr, exitCode } = await signalled('throw new Error("bro" + "ken")', ["SIGTERM"]);
      expect(stderr).toContain("broken");
      expect(exitCode).toBe(1);
    },
    SLOW,
  );

  test.concurrent(
    "a second signal exits at once, and names the unfinished tasks",
    async () => {
      const { stdout, stderr, exitCode } = await signalled("yield* cmp.sleep(Infinity)", ["SIGTERM", "SIGINT"], {
        options: "grace: Infinity",
      });
      expect({ stdout, exitCode }).toEqual({ stdout: "ready\ncleaning\n", exitCode: 130 });
      expect(stderr).toMatch(/second signal.*service/s);
    },
    SLOW,
  );

  test.concurrent(
    "a cleanup that outlasts the grace is cut off",
    async () => {
      const { stderr, exitCode } = await signalled("yield* cmp.sleep(Infinity)", ["SIGTERM"], { options: "grace: 20" });
      expect(stderr).toMatch(/20 ms after SIGTERM.*service/s);
      expect(exitCode).toBe(143);
    },
    SLOW,
  );

  test.concurrent(
    "a handle that no task owns does not keep the process past the grace",
    async () => {
      const ending = await signalled("", ["SIGTERM"], {
        before: "setInterval(() => {}, 1000);",
        options: "grace: 200",
      });
      expect(ending.stdout).toBe("ready\ncleaning\ncleaned\n");
      expect(ending.exitCode).toBe(143);
    },
    SLOW,
  );

  test.concurrent(
    "a signal reaches a root that never goes idle",
    async () => {
      const program = startProgram(
        `await cmp.main(function* () { console.log("ready"); for (;;) yield* cmp.yieldNow(); });`,
      );
      await program.printed("ready");
      program.child.kill("SIGINT");
      expect((await program.ended()).exitCode).toBe(130);
    },
    SLOW,
  );
});

test("it takes its signal listeners away again, and refuses a bad grace", async () => {
  const listeners = () => process.listenerCount("SIGINT") + process.listenerCount("SIGTERM");
  const before = listeners();
  await main(yieldNow());
  expect(await failureOf(main(function* () {}, { grace: Number.NaN }))).toBeInstanceOf(UsageError);
  expect(listeners()).toBe(before);
});
