import { expect, test } from "bun:test";
import { join } from "node:path";
import { type Coroutine, defer, run, scope, sleep, TimeoutError, task, timeout, yieldNow } from "bun-cmp";
import { fail } from "./fixtures/deep-failure.ts";

const CHAIN = ["parseRow deep-failure.ts:3", "loadFile deep-failure.ts:9", "importAll [as nightly] deep-failure.ts:13"];

function chainIn(text: unknown) {
  return [...String(text).matchAll(/at task (.+) \(.*[\\/](.+:\d+):\d+\)/g)].map(([, name, at]) => `${name} ${at}`);
}

const thrower = task(function* (error: unknown) {
  yield* yieldNow();
  throw error;
});

test("a stack keeps its own lines, and gains the line at which each task waits, across spawns", async () => {
  const error = await fail().catch((error) => error);
  expect(error.stack).toMatch(/^TypeError: bad row\n +at .*deep-failure\.ts:5:/);
  expect(chainIn(error.stack)).toEqual(CHAIN);
  expect(structuredClone(error).stack).toBe(error.stack);
  expect(Object.keys(error)).toEqual([]);
});

test.each([
  ["console.error", ["deep-failure.ts", "logged"]],
  ["an uncaught error", ["deep-failure.ts"]],
  ["a failure of bun test", ["test", "./failing-case.ts"]],
])(
  "Bun prints the chain for %s",
  async (_name, args) => {
    const child = Bun.spawn([process.execPath, ...args], {
      cwd: join(import.meta.dir, "fixtures"),
      // In CI, bun test would print the failure again, as an annotation.
      env: { ...process.env, FORCE_COLOR: undefined, GITHUB_ACTIONS: undefined, NO_COLOR: "1" },
      stdio: ["ignore", "ignore", "pipe"],
    });
    expect(chainIn(await child.stderr.text())).toEqual(CHAIN);
  },
  60_000,
);

test("a catch half-way sees the callers above it too, and they go on unharmed", async () => {
  const middle = task(function* () {
    try {
      return yield* timeout(0, sleep(1000));
    } catch (error) {
      return error;
    }
  });
  const caught = task(function* () {
    try {
      yield* thrower(yield* middle());
    } catch (error) {
      return error as Error;
    }
  });
  const error = await run(function* top() {
    return yield* caught();
  });
  expect(error).toBeInstanceOf(TimeoutError);
  expect(chainIn(error?.stack).map((call) => call.split(" ")[0])).toEqual(["thrower", "caught", "top"]);
});

test("a cleanup that fails after a cancellation has its chain", async () => {
  const closing = task(function* () {
    defer(() => thrower(new Error("close")));
    yield* sleep(1000);
  });
  const error = await run(
    scope(function* (tasks) {
      tasks.background(closing());
    }),
  ).catch((error) => error);
  expect(error.stack).toMatch(/at task thrower .*\n +at task closing /);
});

test("the chain is bounded, and a reused error does not grow", async () => {
  const error = new Error("shared");
  const descend = task(function* (depth: number): Coroutine<void> {
    yield* depth === 0 ? thrower(error) : descend(depth - 1);
  });
  await expect(run(descend(10_000))).rejects.toBe(error);
  const stack = error.stack;
  expect(chainIn(stack).length).toBe(32);
  for (let round = 0; round < 100; round++) await run(descend(2)).catch(() => {});
  expect(error.stack).toBe(stack);
});

test("T3: whatever is thrown arrives by identity, and a stack can still be replaced", async () => {
  const hostile = Object.defineProperty(new Error("hostile"), "stack", {
    get() {
      throw new Error("no stack");
    },
  });
  const plain = { stack: "mine" };
  const ordinary = new Error("ordinary");
  for (const thrown of [Object.freeze(new Error("frozen")), hostile, plain, ordinary, "text", undefined]) {
    expect(await run(thrower(thrown)).catch((error) => error === thrown)).toBe(true);
  }
  expect(plain.stack).toBe("mine");
  ordinary.stack = "replaced";
  expect(ordinary.stack).toBe("replaced");
});
