import { describeValue, isObject, UsageError } from "../errors.ts";

/** Throws if `tls` is given with no key or certificate. Bun would serve plain text, or fail every handshake. */
export function checkServerTls(what: string, tls: unknown): void {
  if (tls === undefined || tls === null || tls === false) return;
  const identities: unknown[] = Array.isArray(tls) ? tls : [tls];
  if (identities.length > 0 && identities.every(hasIdentity)) return;
  throw new UsageError(
    `The tls of ${what} needs both a key and a cert. Check that each was loaded, or leave tls out for plain text.`,
  );
}

/** Throws unless `tls` is something that `connect` obeys in full. */
export function checkClientTls(tls: unknown): void {
  if (tls === undefined || tls === null || typeof tls === "boolean") return;
  if (!isObject(tls)) {
    throw new UsageError(`The tls of connect() must be a boolean or Bun.TLSOptions, but it is ${describeValue(tls)}.`);
  }
  if ((tls as { checkServerIdentity?: unknown }).checkServerIdentity === undefined) return;
  throw new UsageError(
    "connect() cannot call checkServerIdentity, which belongs to fetch and node:tls. " +
      "To narrow what is trusted, pass ca and serverName.",
  );
}

function hasIdentity(tls: unknown): boolean {
  if (!isObject(tls)) return false;
  const { key, cert, keyFile, certFile } = tls as Record<string, unknown>;
  return Boolean((key || keyFile) && (cert || certFile));
}
