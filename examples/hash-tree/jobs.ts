import { closeSync, openSync, readSync } from "node:fs";
import { defer, defineJobs, Sender, type SenderHandle, task } from "bun-cmp";

const CHUNK_BYTES = 1 << 20;

/** The SHA-256 of a file, in hex. It sends the size of each chunk to `progress`. */
const hashFile = task(function* (path: string, progress: SenderHandle<number>) {
  const file = openSync(path, "r");
  defer(() => closeSync(file));

  const sender = new Sender(progress);
  const hasher = new Bun.CryptoHasher("sha256");
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let size = readSync(file, chunk); size > 0; size = readSync(file, chunk)) {
    hasher.update(chunk.subarray(0, size));
    // A wait, so a cancelled job stops here and closes its file.
    yield* sender.send(size);
  }
  return hasher.digest("hex");
});

export default defineJobs({ hashFile });
