// Runs commands side by side, and stops them all at the first that fails, or on Ctrl-C.
// "--" separates the commands. There is no shell, so each word is one argument.
//
//   bun examples/run-commands.ts bun run lint -- bun run typecheck -- bun test

import { availableParallelism } from "node:os";
import { forEach, main, task } from "bun-cmp";
import { exec } from "bun-cmp/io";

class CommandFailed extends Error {}

function splitCommands(words: string[]): string[][] {
  const commands: string[][] = [[]];
  for (const word of words) {
    if (word === "--") commands.push([]);
    else commands.at(-1)?.push(word);
  }
  return commands.filter((command) => command.length > 0);
}

/** A command's output is printed whole when it ends, so that outputs never mix. */
const runCommand = task(function* (command: string[]) {
  const { exitCode, signal, stdout, stderr } = yield* exec(command);
  process.stdout.write(stdout);
  process.stderr.write(stderr);
  if (exitCode !== 0) throw new CommandFailed(`failed (${signal ?? `exit code ${exitCode}`}): ${command.join(" ")}`);
  console.log(`ok: ${command.join(" ")}`);
});

const commands = splitCommands(process.argv.slice(2));
if (commands.length === 0) {
  console.error("Usage: bun examples/run-commands.ts <program> [argument...] [-- <program> [argument...]]...");
  process.exit(2);
}

await main(function* () {
  try {
    yield* forEach(commands, runCommand, { concurrency: Math.max(4, availableParallelism()) });
  } catch (error) {
    if (!(error instanceof CommandFailed)) throw error;
    // By now the other commands, and whatever they started, are gone.
    console.error("%s", error.message);
    process.exitCode = 1;
  }
});
