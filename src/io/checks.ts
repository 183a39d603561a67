import { describeValue, UsageError } from "../errors.ts";

/** Throws unless `data` is text or bytes. */
export function checkData(what: string, data: unknown): void {
  if (typeof data === "string" || data instanceof Uint8Array) return;
  throw new UsageError(
    `${what} must be a string or a Uint8Array, but it is ${describeValue(data)}. Encode or stringify it first.`,
  );
}

/** Throws unless `value` is a string that is not empty. */
export function checkText(what: string, value: unknown): string {
  if (typeof value === "string" && value !== "") return value;
  throw new UsageError(`${what} must be a string that is not empty, but it is ${describeValue(value)}.`);
}
