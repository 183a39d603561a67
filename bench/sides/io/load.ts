// The client process: `bun load.ts tcp|http <port>`. It prints nanoseconds an exchange, for each round.
// It writes and compares raw bytes, so that it costs less than any server that it measures.

import { check, timeRounds, times } from "../../measure.ts";
import { REPLY } from "./loaded.ts";

const CONNECTIONS = 50;

const [protocol, port] = process.argv.slice(2);
const isHttp = protocol === "http";
const request = isHttp ? Buffer.from("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n") : Buffer.alloc(64, "0123456789abcde");
const replyStart = isHttp ? Buffer.from("HTTP/1.1 200 ") : request;
const replyEnd = isHttp ? Buffer.from(`\r\n\r\n${REPLY}`) : request;

let unsent = 0;
let unanswered = 0;
let finishRound = () => {};

function send(socket: Bun.Socket<{ partial?: Buffer | undefined }>): void {
  if (unsent === 0) return;
  unsent--;
  check(socket.write(request), request.length);
}

function holdsAt(bytes: Buffer, offset: number, part: Buffer): boolean {
  return offset >= 0 && bytes.length >= part.length && part.compare(bytes, offset, offset + part.length) === 0;
}

const sockets = await Promise.all(
  times(CONNECTIONS, () =>
    Bun.connect<{ partial?: Buffer | undefined }>({
      hostname: "127.0.0.1",
      port: Number(port),
      data: {},
      socket: {
        data(socket, chunk) {
          const { partial } = socket.data;
          const reply = partial ? Buffer.concat([partial, chunk]) : chunk;
          const whole = holdsAt(reply, reply.length - replyEnd.length, replyEnd);
          socket.data.partial = whole ? undefined : reply;
          if (!whole) return;
          check(holdsAt(reply, 0, replyStart), true);
          send(socket);
          if (--unanswered === 0) finishRound();
        },
        error: (_, error) => fail(error.message),
        close: () => fail("The server closed a connection."),
      },
    }),
  ),
);

function fail(problem: string): never {
  console.error(problem);
  process.exit(1);
}

const samples = await timeRounds(
  (count) =>
    new Promise<void>((resolve) => {
      unsent = unanswered = count;
      finishRound = resolve;
      for (const socket of sockets) send(socket);
    }),
  10_000,
);
await Bun.write(Bun.stdout, JSON.stringify(samples));
process.exit(0);
