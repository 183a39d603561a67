import { expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  all,
  Channel,
  type Coroutine,
  DeadlockError,
  defer,
  dump,
  Mutex,
  ResetEvent,
  RunLoop,
  run,
  type Scope,
  scope,
  sleep,
  task,
  type Work,
  yieldNow,
} from "bun-cmp";

const TIMEOUT_MS = 60_000;
const source = (await Bun.file(import.meta.path).text()).split("\n");

/** The place of the line that ends in the comment `mark`. */
const at = (mark: string) => `dump.test.ts:${source.findIndex((line) => line.endsWith(`// ${mark}`)) + 1}`;

/** Enough turns for every descendant in these tests to reach its wait. */
const settleDown = task(function* () {
  for (let turn = 0; turn < 5; turn++) yield* yieldNow();
});

/** The lines of the children, once each has reached its wait. Labels are numbered across a process, so those go. */
async function dumpOf(start: (tasks: Scope) => void) {
  const text = await run(
    scope(function* (tasks) {
      start(tasks);
      yield* settleDown();
      const text = dump();
      tasks.cancelChildren();
      return text;
    }),
    { name: "under test" },
  );
  return text
    .slice(text.indexOf("under test"))
    .split("\n")
    .slice(2)
    .map((line) => line.slice(2).replace(/#\d+/g, "#"));
}

const forever = task(function* () {
  yield* sleep(Infinity); // forever
});

test("a line gives a task's name, its calls with their lines, and what it waits on", async () => {
  const channel = new Channel();
  const take = task(function* () {
    yield* channel.receive(); // take
  });
  const consume = task(function* () {
    yield* take(); // consume
  });
  const lines = await dumpOf((tasks) => {
    const child = tasks.spawn(consume());
    tasks.spawn(() => forever());
    tasks.spawn(child.join(), { name: "joiner" });
  });
  expect(lines).toEqual([
    `consume [consume (${at("consume")}) > take (${at("take")})] waits on a value from Channel #`,
    `forever [forever (${at("forever")})] waits on a timer of Infinity ms`,
    "joiner waits on the child consume",
  ]);
});

test("a task is named by its function, its binding, or the line that defined it", async () => {
  const named = task(function* ownName() {
    yield* forever();
  });
  const typed: () => Work<void> = task(function* () {
    yield* forever();
  });
  const table = {
    property: task(function* () {
      yield* forever();
    }),
  };
  class Service {
    field = task(function* () {
      yield* forever();
    });
  }
  const lines = await dumpOf((tasks) => {
    for (const start of [named, typed, table.property, new Service().field]) tasks.spawn(start());
    // biome-ignore format: on one line, with its mark
    tasks.spawn(task(function* () { yield* forever(); })()); // unbound
  });
  expect(lines.map((line) => line.split(" ")[0])).toEqual(["ownName", "typed", "property", "field", at("unbound")]);
});

test("tasks that are defined in a loop keep their name", async () => {
  const lines = await dumpOf((tasks) => {
    for (let index = 0; index < 500; index++) {
      const fresh = task(function* () {
        yield* sleep(1e9);
      });
      tasks.spawn(fresh());
    }
  });
  expect(lines).toEqual([expect.stringMatching(/^500 × fresh /)]);
});

test("identical subtrees fold, and waits on different locks do not", async () => {
  const [a, b] = [new Mutex(), new Mutex()];
  using _a = a.tryLock();
  using _b = b.tryLock();
  const lines = await dumpOf((tasks) => {
    for (const mutex of [a, b, a]) tasks.spawn(all([mutex.lock(), mutex.lock()]), { name: "pair" });
  });
  expect(lines).toEqual([
    "2 × pair waits on all",
    "  2 × (anonymous) waits on Mutex #",
    "pair waits on all",
    "  2 × (anonymous) waits on Mutex #",
  ]);
});

test("it tells running, ready, unstarted and cancelled tasks apart, and disturbs none", async () => {
  const event = new ResetEvent();
  const done: string[] = [];
  const finish = task(function* (name: string, work: Work<void>) {
    yield* all([work]);
    done.push(name);
  });
  const text = await run(
    scope(function* body(tasks) {
      tasks.spawn(finish("waited", event.wait()));
      const cleaning = tasks.spawn(function* cleaning() {
        defer(finish("cleaned", event.wait()));
        yield* forever();
      });
      yield* yieldNow();
      cleaning.cancel();
      yield* settleDown();
      tasks.spawn(function* ready() {
        yield* yieldNow();
        done.push("ready");
      });
      yield* yieldNow();
      tasks.spawn(finish("unstarted", yieldNow()), { name: "late" });
      const text = dump(); // running
      event.set();
      return text;
    }),
  );
  expect(text).toContain(`body [body (${at("running")})] is running`);
  expect(text).toMatch(/cleaning \[.*\] waits on all \(cancelled, in cleanup or a shield\)/);
  expect(text).toMatch(/ready \[.*\] is ready/);
  expect(text).toContain("late [finish] has not started");
  expect(done.toSorted()).toEqual(["cleaned", "ready", "unstarted", "waited"]);
});

test("a name cannot forge a line", async () => {
  const lines = await dumpOf((tasks) => tasks.spawn(sleep(1e9), { name: "a\nb\x1b[2J" }));
  expect(lines).toEqual(["a\\x0ab\\x1b[2J waits on a timer of 1000000000 ms"]);
});

test(
  "a million siblings are one line, and siblings that all differ are cut short",
  async () => {
    const same = await dumpOf((tasks) => {
      for (let index = 0; index < 1_000_000; index++) tasks.spawn(forever());
    });
    expect(same).toEqual(["1000000 × forever waits on a timer of Infinity ms"]);

    const different = await dumpOf((tasks) => {
      for (let index = 0; index < 5000; index++) tasks.spawn(forever(), { name: `client ${index}` });
    });
    expect(different.length).toBe(1000);
    expect(different.at(-1)).toBe("… and 4001 more tasks");
  },
  TIMEOUT_MS,
);

test(
  "a deep chain and a deep tree show both of their ends",
  async () => {
    const ping = task(function* (depth: number): Coroutine<void> {
      yield* depth === 0 ? forever() : depth < 100_000 ? pong(depth - 1) : ping(depth - 1);
    });
    const pong = task(function* (depth: number): Coroutine<void> {
      yield* ping(depth);
    });
    const [chain] = await dumpOf((tasks) => tasks.spawn(ping(200_000)));
    expect(chain).toMatch(/^ping \[ping × 100002 > pong > .* > … \d+ calls … > .* > forever\] waits on a timer/);
    expect(chain?.length).toBeLessThan(400);

    const nest = task(function* (depth: number): Coroutine<void> {
      yield* depth === 0 ? new Channel<void>().receive() : all([nest(depth - 1)]);
    });
    using loop = new RunLoop();
    const error = await Promise.try(() => loop.runSync(nest(100_000))).catch((error) => error);
    expect(error).toBeInstanceOf(DeadlockError);
    const lines = error.message.split("\n");
    expect(lines.length).toBeLessThan(60);
    expect(error.message).toContain("… 99951 tasks in 99951 levels …");
    expect(lines.at(-1)).toContain("nest waits on a value from Channel");
  },
  TIMEOUT_MS,
);

test("a folder with brackets in its name hides no task's name", () => {
  const folder = mkdtempSync(join(tmpdir(), "app (copy) "));
  try {
    const source = [
      `import { dump, run, task } from ${JSON.stringify(Bun.resolveSync("bun-cmp", import.meta.dir))};`,
      "const load = task(function* () { return dump(); });",
      "console.log(await run(load()));",
    ];
    writeFileSync(join(folder, "app.ts"), source.join("\n"));
    const { stdout } = Bun.spawnSync([process.execPath, join(folder, "app.ts")]);
    expect(stdout.toString().trim()).toBe("load [load (app.ts:2)] is running");
  } finally {
    rmSync(folder, { recursive: true });
  }
});
