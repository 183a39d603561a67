import { type Connection, type ConnectionSocket, connectionHandlers } from "./connection.ts";
import { codeOf, ioError } from "./io-error.ts";

/** Starts TLS on `plain` and calls back once, unless the function that it returns has released the socket. */
export function handshake(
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
