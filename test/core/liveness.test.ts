import { expect, test } from "bun:test";
import { runProgram } from "./support.ts";

const SLOW = 30_000;
const clean = (stdout: string) => ({ stdout, stderr: "", exitCode: 0 });

// An unref'd timer fires only if something else keeps the process alive.
const later = "const later = (action) => void setTimeout(action, 30).unref();";
const openWaits = {
  suspend: "cmp.suspend(later)",
  park: "cmp.park((waker) => later(() => cmp.wake(waker)))",
  "a promise": "cmp.wait(new Promise(later))",
  "sleep(Infinity)": "cmp.race([cmp.sleep(Infinity), cmp.suspend(later)])",
};

test.concurrent.each(Object.entries(openWaits))(
  "L7: a root that waits on %s keeps the process alive, until it ends",
  async (_kind, work) => {
    const source = `${later}
    cmp.run(function* () { yield* cmp.sleep(1); yield* ${work}; }).then(() => console.log("ended"));`;
    expect(await runProgram(source)).toEqual(clean("ended\n"));
  },
  SLOW,
);

test.concurrent(
  "L7: nothing keeps the process alive once the roots have ended, however they did",
  async () => {
    const source = `
    const abandoned = () => cmp.race([cmp.sleep(600_000), cmp.park(() => {}), cmp.timeout(600_000, cmp.sleep(5))]);
    await cmp.run(abandoned());
    await new cmp.RunLoop().run(abandoned());
    new cmp.RunLoop().runSync(abandoned());
    await cmp.run(cmp.sleep(600_000), { signal: AbortSignal.timeout(5) }).catch(() => {});
    await cmp.run(cmp.sleep(1), null).catch(() => {});
    const closed = new cmp.RunLoop();
    setTimeout(() => closed.close(), 5);
    await closed.run(cmp.sleep(600_000)).catch(() => {});
    await (await import("bun-cmp/testing")).simulate(cmp.sleep(600_000));
    new cmp.RunLoop();
    console.log("ended");`;
    expect(await runProgram(source)).toEqual(clean("ended\n"));
  },
  SLOW,
);

test.concurrent(
  "L7: an open root keeps a Worker alive, and the Worker exits when it ends",
  async () => {
    const body = `import * as cmp from ${JSON.stringify(Bun.resolveSync("bun-cmp", import.meta.dir))}; ${later}
    cmp.run(${openWaits.park}).then(() => postMessage("ended"));`;
    const source = `
    const worker = new Worker(URL.createObjectURL(new Blob([${JSON.stringify(body)}])));
    worker.onmessage = ({ data }) => console.log(data);`;
    expect(await runProgram(source)).toEqual(clean("ended\n"));
  },
  SLOW,
);

// A loop reads the clock each time that it wakes, so the reads count its wakeups.
const idleWaits = [
  ["run", "a timer", "cmp.sleep(300)"],
  ["runSync", "a timer", "cmp.sleep(300)"],
  ["run", "a callback", "cmp.suspend((resolve) => void setTimeout(resolve, 300))"],
  ["run", "a waker", "cmp.race([cmp.park(() => {}), cmp.sleep(300)])"],
  ["runSync", "a waker", "cmp.race([cmp.park(() => {}), cmp.sleep(300)])"],
];
test.concurrent.each(idleWaits)(
  "L7: under %s, a loop that waits on %s does not poll",
  async (method, _kind, work) => {
    const { stdout } = await runProgram(`
    const realNow = performance.now.bind(performance);
    const busyMilliseconds = new Set();
    performance.now = () => { const ms = realNow(); busyMilliseconds.add(Math.floor(ms)); return ms; };
    await new cmp.RunLoop().${method}(${work});
    console.log(busyMilliseconds.size);`);
    expect(Number(stdout)).toBeWithin(1, 20);
  },
  SLOW,
);
