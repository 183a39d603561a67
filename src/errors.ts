/** A broken contract. The message gives the fact, the likely cause and the fix. */
export class UsageError extends Error {
  override name = "UsageError";
}

/** The work that you asked about was cancelled. Never thrown into the cancelled task itself, which unwinds. */
export class CancelledError extends Error {
  override name = "CancelledError";
}

/** Thrown by `timeout`, once the cancelled work has finished its cleanup. */
export class TimeoutError extends Error {
  override name = "TimeoutError";
}

/** Tasks wait on each other, or on something that nothing can deliver. The message holds the task tree. */
export class DeadlockError extends Error {
  override name = "DeadlockError";
}

/** A send on a closed channel, or a receive on one that is closed and drained. */
export class ChannelClosedError extends Error {
  override name = "ChannelClosedError";
}

/** The Worker that ran a job ended before the job did. The job is not run again. */
export class WorkerExitError extends Error {
  override name = "WorkerExitError";
}

const laterFailures = new WeakMap<object, Set<unknown>>();
const ownAggregates = new WeakSet<object>();

export function isObject(value: unknown): value is object {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/**
 * The later failures that `error` went ahead of, oldest first: those of siblings, and of cleanup
 * that ran after a cancellation.
 */
export function suppressed(error: unknown): readonly unknown[] {
  return isObject(error) ? [...(laterFailures.get(error) ?? [])] : [];
}

/** Files `later` behind `first` (S3), and returns what to throw for the two. */
export function addFailure(first: unknown, later: unknown): unknown {
  if (!isObject(first)) {
    const aggregate = new AggregateError([first, later], "Several failures, of which the first is not an object.");
    ownAggregates.add(aggregate);
    return aggregate;
  }
  if (ownAggregates.has(first)) (first as AggregateError).errors.push(later);
  else if (first !== later) laterFailures.set(first, (laterFailures.get(first) ?? new Set()).add(later));
  return first;
}

/** A short description of a bad argument, for an error message. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 60));
  if (!isObject(value)) return String(value);
  // Its class is one of the runtime's own, whose name would mean nothing to the user.
  if ((value as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag] === "Task") return "a Task";
  return `a value of type ${value.constructor?.name ?? "Object"}`;
}

/** Throws unless `value` is a whole number from `least` up. `Infinity` counts as one. */
export function checkCount(what: string, value: number, least: number): void {
  if ((Number.isInteger(value) || value === Infinity) && value >= least) return;
  throw new UsageError(`${what} must be a whole number of at least ${least}, but it is ${describeValue(value)}.`);
}

/** Throws unless `value` is a number other than `NaN` (S10). */
export function checkMilliseconds(what: string, value: number): void {
  if (typeof value === "number" && !Number.isNaN(value)) return;
  throw new UsageError(
    `${what} must be a number of milliseconds, but it is ${describeValue(value)}. Check where it was parsed or computed.`,
  );
}
