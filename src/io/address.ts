import { describeValue, isObject, UsageError } from "../errors.ts";
import { checkText } from "./checks.ts";

/** Servers are reachable from this machine alone unless they are given a hostname. */
export const LOOPBACK = "127.0.0.1";

/** "host:port", with an IPv6 address in brackets. */
export function addressName(host: string, port: number): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Throws unless `options` names a Unix socket, or a host and a port. Gives that address as text. */
export function checkAddress(what: string, options: unknown, defaultHostname?: string): string {
  if (!isObject(options)) {
    throw new UsageError(`${what} takes { hostname, port } or { unix }, but got ${describeValue(options)}.`);
  }
  const { hostname = defaultHostname, port, unix } = options as { hostname?: string; port: number; unix?: string };
  if ("unix" in options) {
    if (port !== undefined) throw new UsageError(`${what} takes a port or a unix path, but got both. Leave one out.`);
    return checkText(`The unix path of ${what}`, unix);
  }
  if (!Number.isInteger(port) || port < 0 || port > 65535) {
    throw new UsageError(
      `The port of ${what} must be a whole number from 0 to 65535, but it is ${describeValue(port)}. ` +
        "Convert text with Number().",
    );
  }
  return addressName(checkText(`The hostname of ${what}`, hostname), port);
}
