import { socketInside } from "./bun-internals.ts";
import { handshake } from "./client-handshake.ts";
import { Connection, type ConnectionSocket, connectionHandlers } from "./connection.ts";
import { ioError } from "./io-error.ts";

/** Where `connect` goes: a host and port, or the path of a Unix socket. */
export type ConnectOptions = ({ hostname: string; port: number } | { unix: string }) & {
  /** The server's certificate and name are verified, unless `rejectUnauthorized` is false. */
  tls?: boolean | Bun.TLSOptions | undefined;
};

/**
 * Opens a socket and calls back exactly once, unless the function that it returns is called first.
 * That function releases the socket at any stage.
 */
export function dial(
  options: ConnectOptions,
  name: string,
  onOpen: (connection: Connection) => void,
  onFailure: (error: unknown) => void,
): () => void {
  // Bun.connect gives no handle until it has connected, so an attempt on a silent host would hold
  // its socket, and keep the process alive, for minutes. node:net can abort one. Once connected,
  // the Bun socket inside it gets our handlers, and node:net sees no more of it.
  const net = process.getBuiltinModule("node:net");
  const unixPath = "unix" in options ? options.unix : undefined;
  const attempt = net.connect(
    "unix" in options ? { path: options.unix } : { host: options.hostname, port: options.port },
  );
  let release = (): void => void attempt.destroy();

  const open = (socket: ConnectionSocket): void => onOpen(new Connection(socket, unixPath, Boolean(options.tls)));
  attempt.on("error", (error) => onFailure(describeFailure(error, name)));
  attempt.on("connect", () => {
    try {
      const socket = socketInside<Connection | undefined>(attempt);
      release = () => socket.terminate();
      socket.data = undefined;
      socket.reload({ socket: connectionHandlers });
      socket.setNoDelay(true);
      if (!options.tls) return open(socket);
      const serverName = "unix" in options ? "localhost" : options.hostname;
      const tls = options.tls === true ? {} : options.tls;
      release = handshake(socket, { ...tls, serverName: tls.serverName ?? serverName }, open, (error) =>
        onFailure(describeFailure(error, name)),
      );
    } catch (error) {
      release();
      onFailure(error);
    }
  });
  return () => release();
}

function describeFailure(error: Error & { code?: string }, name: string): Error {
  const detail = error instanceof AggregateError ? error.errors.map((each) => each.message).join(", ") : error.message;
  return ioError(error.code ?? "ECONNRESET", `Cannot connect to ${name}: ${detail}`, error);
}
