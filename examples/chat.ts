// A line-based chat. A client that cannot keep up is dropped, and Ctrl-C says goodbye to the rest.
//
//   bun examples/chat.ts [port]
//   nc localhost 7000

import { Channel, defer, forEach, main, ResetEvent, race, scope, settle, task, timeout, yieldNow } from "bun-cmp";
import { listen, type TcpStream } from "bun-cmp/io";

const MAX_LINE_BYTES = 4096;
/** Lines that may wait for one client, on top of what its socket holds. */
const OUTBOX_LINES = 1024;
const NAME_TIMEOUT_MS = 60_000;
const GOODBYE_TIMEOUT_MS = 1000;

interface Member {
  readonly outbox: Channel<string>;
  readonly hasFallenBehind: ResetEvent;
}

const members = new Set<Member>();

/** Never waits, so that one slow client holds up nobody else. */
function broadcast(line: string, speaker?: Member): void {
  for (const member of members) {
    if (member !== speaker && !member.outbox.trySend(`${line}\n`)) member.hasFallenBehind.set();
  }
}

const chat = task(function* (connection: TcpStream) {
  using stream = connection;
  yield* stream.write("What is your name?\n");
  const name = yield* timeout(NAME_TIMEOUT_MS, stream.readLine({ maxBytes: 64 }));
  if (!name) return;

  const member: Member = { outbox: new Channel(OUTBOX_LINES), hasFallenBehind: new ResetEvent() };
  const deliver = () => forEach(member.outbox, (line) => stream.write(line));
  const hear = task(function* (line: string) {
    broadcast(`${name}: ${line}`, member);
    // One packet can hold more lines than an outbox, so the writers get a turn after each.
    yield* yieldNow();
  });

  // A scope's defers run before `using` closes the stream.
  yield* scope(function* () {
    members.add(member);
    broadcast(`* ${name} joined`);
    defer(function* () {
      members.delete(member);
      member.outbox.close();
      if (member.hasFallenBehind.isSet) return broadcast(`* ${name} was too slow, and was dropped`);
      broadcast(`* ${name} left`);
      // The client may be gone already, so a failure here is no news.
      yield* settle(
        timeout(GOODBYE_TIMEOUT_MS, function* () {
          yield* deliver();
          yield* stream.write("* Goodbye\n");
        }),
      );
    });
    yield* race([forEach(stream.lines({ maxBytes: MAX_LINE_BYTES }), hear), deliver(), member.hasFallenBehind.wait()]);
  });
});

await main(
  scope(function* (clients) {
    using listener = yield* listen({ port: Number(process.argv[2] ?? 7000) });
    console.log(`Listening on port ${listener.port}`);
    for (;;) {
      const stream = yield* listener.accept();
      clients.spawn(chat(stream), { onError: (error) => console.error(`${stream.remoteAddress}: ${error}`) });
    }
  }),
);
