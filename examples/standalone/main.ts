// A project of its own that depends on bun-cmp by path. In this folder: `bun install`, then `bun run start`.
// `bun run compile` makes an executable that holds the Worker and the native library too.
import { defer, park, run, task, timeout } from "bun-cmp";

const askWorker = task(function* (question: number) {
  const worker = new Worker(new URL("./worker.ts", import.meta.url));
  defer(() => worker.terminate());
  return yield* park((waker) => worker.postMessage({ waker, question }));
});

console.log(`The Worker answered ${await run(timeout(60_000, askWorker(21)))}`);
