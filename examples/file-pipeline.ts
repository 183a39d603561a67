// Puts each line's SHA-256 in front of it, for a file of any size, in constant memory. Several lines
// are in progress at once, and the output keeps their order. Ctrl-C or a failure leaves no partial file.
//
//   bun examples/file-pipeline.ts input.txt output.txt

import { open, rename, rm } from "node:fs/promises";
import { defer, main, pipeline, shield, task, use, wait } from "bun-cmp";

const FLUSH_AT = 64 * 1024;

async function* linesOf(path: string): AsyncGenerator<string> {
  let partial = "";
  for await (const text of Bun.file(path)
    .stream()
    .pipeThrough(new TextDecoderStream("utf-8", { fatal: true }))) {
    const lines = text.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) yield line.replace(/\r$/, "");
  }
  if (partial !== "") yield partial;
}

const digestLine = task(function* (line: string) {
  const digest = yield* wait(crypto.subtle.digest("SHA-256", Buffer.from(line)));
  return `${Buffer.from(digest).toString("hex")} ${line}\n`;
});

const writeDigests = task(function* (input: string, output: string) {
  const file = yield* use(open(output, "wx"));
  let buffered = "";
  const flush = task(function* () {
    yield* wait(file.writeFile(buffered));
    buffered = "";
  });
  const append = task(function* (line: string) {
    buffered += line;
    if (buffered.length >= FLUSH_AT) yield* flush();
  });
  yield* pipeline(linesOf(input), digestLine, append, { concurrency: 16 });
  yield* flush();
});

const [input, output] = process.argv.slice(2);
if (input === undefined || output === undefined) {
  console.error("Usage: bun examples/file-pipeline.ts input.txt output.txt");
  process.exit(2);
}

await main(function* () {
  const draft = `${output}.${crypto.randomUUID()}.part`;
  defer(() => rm(draft, { force: true }));
  yield* writeDigests(input, draft);
  yield* shield(() => rename(draft, output));
});
