import { Connection, type ConnectionSocket, connectionHandlers } from "./connection.ts";
import { codeOf, ioError } from "./io-error.ts";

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
    const socket = (attempt as unknown as { _handle: ConnectionSocket })._handle;
    try {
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
      socket.terminate();
      onFailure(error);
    }
  });
  return () => release();
}

function handshake(
  plain: ConnectionSocket,
  tls: Bun.TLSOptions,
  onSecure: (socket: ConnectionSocket) => void,
  onFailure: (error: Error) => void,
): () => void {
  let isPending = true;
  const fail = (socket: ConnectionSocket, error: Error | null | undefined) => {
    if (!isPending) return socket.data?.socketClosed(error ?? undefined);
    isPending = false;
    socket.terminate();
    onFailure(error ?? ioError("ECONNRESET", "it closed the connection during the TLS handshake"));
  };
  const [, secure] = plain.upgradeTLS<Connection | undefined>({
    tls,
    socket: {
      ...connectionHandlers,
      handshake(socket, isVerified, error) {
        if (!isPending) return;
        const isWaived = tls.rejectUnauthorized === false && isOnlyUnverified(socket, error);
        if (!isVerified && !isWaived) return fail(socket, error);
        isPending = false;
        onSecure(socket);
      },
      end: (socket) => (isPending ? fail(socket, undefined) : socket.data?.peerEnded()),
      error: fail,
      close: fail,
    },
  });
  return () => {
    isPending = false;
    secure.terminate();
  };
}

/** Bun reports a finished handshake with a bad certificate as it does a broken one, apart from the code. */
function isOnlyUnverified(socket: ConnectionSocket, error: Error | null): boolean {
  return codeOf(error) !== "EPROTO" && codeOf(error) === codeOf(socket.getAuthorizationError());
}

function describeFailure(error: Error & { code?: string }, name: string): Error {
  const detail = error instanceof AggregateError ? error.errors.map((each) => each.message).join(", ") : error.message;
  return ioError(error.code ?? "ECONNRESET", `Cannot connect to ${name}: ${detail}`, error);
}
