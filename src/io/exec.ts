import { defer } from "../core/defer.ts";
import type { Coroutine, Task } from "../core/task.ts";
import { task } from "../core/work.ts";
import { checkCount, checkMilliseconds, describeValue, UsageError } from "../errors.ts";
import { ChildProcess, type ExecOptions, type ExecResult } from "./child-process.ts";
import { checkData } from "./data.ts";
import { ioWait } from "./io-wait.ts";

const DEFAULT_KILL_AFTER_MS = 2000;
const DEFAULT_MAX_BUFFER = 256 * 1024 * 1024;
const MAX_SHOWN_LENGTH = 80;

/**
 * Runs a program, with no shell, and collects its output. An exit code other than 0 is a result,
 * not an error. Cancellation ends the child's process group (its tree on Windows) with SIGTERM,
 * then SIGKILL after `killAfter`, and returns when the group is gone.
 *
 * ```ts
 * const { exitCode, stdout } = yield* timeout(10_000, exec(["git", "status", "--short"]));
 * ```
 */
export const exec: (command: readonly string[], options?: ExecOptions) => Task<ExecResult> = task(function* exec(
  command: readonly string[],
  options: ExecOptions = {},
): Coroutine<ExecResult> {
  const { killAfter = DEFAULT_KILL_AFTER_MS, maxBuffer = DEFAULT_MAX_BUFFER } = options;
  checkCommand(command);
  checkMilliseconds("The killAfter of exec()", killAfter);
  checkCount("The maxBuffer of exec()", maxBuffer, 0);
  checkData("The stdin of exec()", options.stdin ?? "");

  const name = `the command ${JSON.stringify(command.join(" ").slice(0, MAX_SHOWN_LENGTH))}`;
  return yield* ioWait<ExecResult>(name, (resolve, reject) => {
    const child = new ChildProcess(command, options);
    defer(() =>
      ioWait<void>(`the end of ${name}`, (stopped, failed) => void child.stop(killAfter).then(stopped, failed)),
    );
    child.collect(maxBuffer).then(resolve, reject);
  });
});

function checkCommand(command: unknown): void {
  const example = 'as in ["git", "status"]';
  if (!Array.isArray(command) || command.length === 0 || command[0] === "") {
    throw new UsageError(`exec() takes a program and its arguments, ${example}, but got ${describeValue(command)}.`);
  }
  const index = command.findIndex((part) => typeof part !== "string");
  if (index < 0) return;
  throw new UsageError(`exec() takes strings, ${example}, but item ${index} is ${describeValue(command[index])}.`);
}
