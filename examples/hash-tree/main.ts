// Hashes every file under a folder on all cores, with progress on stderr. Ctrl-C stops it mid-file.
//   bun examples/hash-tree/main.ts [folder]

import { readdir } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { defer, forEach, main, Pool, pipeline, SharedChannel, scope, sleep, use } from "bun-cmp";
import type jobs from "./jobs.ts";

/** Regular files, in order of name. Links are not followed. */
async function* filesUnder(folder: string): AsyncGenerator<string> {
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* filesUnder(path);
    else if (entry.isFile()) yield path;
  }
}

await main(function* () {
  const pool = yield* use(new Pool<typeof jobs>(new URL("./jobs.ts", import.meta.url)));
  const progress = new SharedChannel<number>();
  let files = 0;
  let bytes = 0;
  let outcome = "Stopped";
  const tally = () => `${files} files, ${bytes} bytes`;
  defer(() => console.error(`${outcome}: ${tally()}`));

  yield* scope(function* (children) {
    children.spawn(
      forEach(progress, (size) => {
        bytes += size;
      }),
    );
    children.background(function* () {
      for (;;) {
        yield* sleep(250);
        console.error(`Hashing: ${tally()}`);
      }
    });

    // Results come out in the order of the walk, and the walk keeps only a little ahead of them.
    yield* pipeline(
      filesUnder(process.argv[2] ?? import.meta.dir),
      function* (path) {
        return `${yield* pool.jobs.hashFile(path, progress.handle)}  ${path}`;
      },
      (line) => {
        console.log("%s", line);
        files++;
      },
      { concurrency: availableParallelism() * 4 },
    );
    progress.close();
  });
  outcome = "Done";
});
