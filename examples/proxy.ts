// A TCP proxy. Each side is read only as fast as the other takes it, so memory stays flat.
// A half-close is passed on as a half-close, and a failure as a reset.
//
//   bun examples/proxy.ts <port> <target host> <target port>

import { all, forEach, main, scope, task, timeout } from "bun-cmp";
import { connect, listen, type TcpStream } from "bun-cmp/io";

const CONNECT_TIMEOUT_MS = 10_000;

const [port, hostname, targetPort] = process.argv.slice(2);
if (!port || !hostname || !targetPort) {
  console.error("Usage: bun examples/proxy.ts <port> <target host> <target port>");
  process.exit(2);
}
const target = { hostname, port: Number(targetPort) };

const pipe = task(function* (from: TcpStream, to: TcpStream) {
  yield* forEach(from, (chunk) => to.write(chunk));
  yield* to.end();
});

const relay = task(function* (client: TcpStream) {
  let server: TcpStream | undefined;
  try {
    server = yield* timeout(CONNECT_TIMEOUT_MS, connect(target));
    yield* all([pipe(client, server), pipe(server, client)]);
    client.close();
    server.close();
  } finally {
    // After a failure or a cancellation, a clean end would pass part of a stream off as the whole.
    client.reset();
    server?.reset();
  }
});

await main(
  scope(function* (connections) {
    using listener = yield* listen({ port: Number(port) });
    console.log(`Listening on port ${listener.port}`);
    for (;;) connections.spawn(relay(yield* listener.accept()), { onError: (error) => console.error(String(error)) });
  }),
);
