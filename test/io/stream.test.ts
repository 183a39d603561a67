import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { all, forEach, map, race, run, scope, settle, sleep, TimeoutError, timeout, UsageError, wait } from "bun-cmp";
import { seededRandom } from "../../src/testing/random.ts";
import { failureOf, patterned, readToEnd, transports, untilWaiting, withPair } from "./support.ts";

setDefaultTimeout(60_000);
const MiB = 1024 * 1024;

describe.each(transports)("a stream over %s", (transport) => {
  const onPair = (name: string, body: Parameters<typeof withPair>[1]) =>
    test(name, async () => void (await run(withPair(transport, body), { strict: true })));

  for (const first of ["client", "server"]) {
    onPair(`half-closes from the ${first} and still reads`, function* (client, server) {
      const [asker, answerer] = first === "client" ? [client, server] : [server, client];
      yield* asker.write("question");
      yield* asker.end();
      yield* asker.end();
      expect(String(yield* readToEnd(answerer))).toBe("question");
      yield* answerer.write("answer");
      yield* answerer.end();
      expect(String(yield* readToEnd(asker))).toBe("answer");
      expect(yield* asker.read()).toBeNull();
      expect((yield* failureOf(asker.write("late"))).code).toBe("ERR_STREAM_WRITE_AFTER_END");
    });
  }

  onPair("32 MiB reach a slow peer that keeps talking, and its reply follows end()", function* (client, server) {
    const payload = patterned(32 * MiB);
    const chunks: Uint8Array[] = [];
    const [reply] = yield* all([
      function* () {
        yield* client.write(payload);
        yield* client.end();
        return String(yield* readToEnd(client));
      },
      function* () {
        yield* forEach(server, function* (chunk, index) {
          chunks.push(chunk);
          if (index >= 100) return;
          yield* server.write(".");
          yield* sleep(1);
        });
        yield* server.write("done");
        server.close();
      },
    ]);
    expect(Buffer.concat(chunks).equals(payload)).toBe(true);
    expect(reply).toMatch(/^\.+done$/);
  });

  onPair("close() still delivers a finished write", function* (client, server) {
    const text = "é☃😀".repeat(MiB);
    const [received] = yield* all([
      readToEnd(server),
      function* () {
        yield* client.write(text);
        client.close();
      },
    ]);
    expect(received.toString() === text).toBe(true);
  });

  for (const writerName of ["client", "server"]) {
    onPair(`a peer that does not read holds back the ${writerName}`, function* (client, server) {
      const writer = writerName === "client" ? client : server;
      const block = patterned(MiB);
      let written = 0;
      const stall = yield* failureOf(function* () {
        for (; written < 200; written++) yield* timeout(100, writer.write(block));
      });
      expect(stall).toBeInstanceOf(TimeoutError);
      expect(written).toBeLessThan(64);
    });
  }

  onPair("writes from several tasks never interleave, and end() waits behind them", function* (client, server) {
    const blocks = [1, 2, 3, 4].map((byte) => Buffer.alloc(byte % 2 ? 6 * MiB : 3, byte));
    const [received] = yield* all([readToEnd(server), ...blocks.map((block) => client.write(block)), client.end()]);
    expect(received.equals(Buffer.concat(blocks))).toBe(true);
  });

  onPair("a write that is cancelled before its first byte sends nothing", function* (client, server) {
    const payload = patterned(32 * MiB);
    yield* scope(function* (tasks) {
      tasks.spawn(function* () {
        yield* client.write(payload);
        yield* client.end();
      });
      yield* untilWaiting("room to write to");
      expect(yield* failureOf(timeout(1, client.write("never")))).toBeInstanceOf(TimeoutError);
      expect((yield* readToEnd(server)).equals(payload)).toBe(true);
    });
  });

  onPair("a write that is cancelled part-way closes the stream", function* (client, server) {
    yield* race([client.write(patterned(64 * MiB)), untilWaiting("room to write to")]);
    expect((yield* failureOf(client.write("more"))).message).toContain("cancelled part-way");
    // Unix sockets have no reset.
    if (transport !== "unix") expect((yield* failureOf(readToEnd(server))).code).toBe("ECONNRESET");
  });

  onPair("close() fails the waiting reads and writes", function* (client) {
    const [read, write] = yield* all([
      failureOf(client.read()),
      failureOf(client.write(patterned(64 * MiB))),
      function* () {
        yield* untilWaiting("room to write to");
        client.close();
      },
    ]);
    expect([read.code, write.code]).toEqual(["ERR_SOCKET_CLOSED", "ERR_SOCKET_CLOSED"]);
  });

  onPair("a waiting write fails when the peer goes away", function* (client, server) {
    const [failure] = yield* all([
      failureOf(client.write(patterned(64 * MiB))),
      function* () {
        yield* untilWaiting("room to write to");
        server.close();
      },
    ]);
    expect(failure.code).toMatch(/^(ECONNRESET|EPIPE)$/);
  });

  onPair("S7: reads that are cancelled at random lose no byte", function* (client, server) {
    const random = seededRandom(7);
    const text = Array.from({ length: 400 }, (_, index) => `${index}${"x".repeat(random() * 40)}\n`).join("");
    let received = "";
    yield* all([
      function* () {
        for (let at = 0; at < text.length; ) {
          const next = at + 1 + Math.floor(random() * 200);
          yield* client.write(text.slice(at, next));
          yield* sleep(random() * 2);
          at = next;
        }
      },
      function* () {
        while (received.length < text.length) {
          const reads = [server.readLine(), server.readExactly(1 + Math.floor(random() * 30))] as const;
          const outcome = yield* settle(
            timeout(random() * 2, race(random() < 0.1 ? [server.read(), ...reads] : reads)),
          );
          if (outcome.status === "rejected") expect(outcome.reason).toBeInstanceOf(TimeoutError);
          else received += typeof outcome.value === "string" ? `${outcome.value}\n` : String(outcome.value);
        }
      },
    ]);
    expect(received).toBe(text);
  });

  if (transport === "unix") return;

  onPair("a reset is an error, and no partial line passes for a whole one", function* (client, server) {
    yield* client.write("whole\npart");
    expect(yield* server.readLine()).toBe("whole");
    client.reset();
    expect((yield* failureOf(server.readLine())).code).toBe("ECONNRESET");
    expect(server.remoteAddress).toBe("127.0.0.1");
  });

  onPair("a write that fills the kernel's buffer is not done until the rest has gone", function* (client, server) {
    const block = patterned(16_000);
    let isClosed = false;
    // Only a write that stalls part-way closes the stream. One that passed for done would leave the next to stall whole.
    for (let stalls = 0; stalls < 5 && !isClosed; ) {
      const outcome = yield* settle(timeout(50, server.write(block)));
      if (outcome.status === "fulfilled") continue;
      stalls++;
      isClosed = (yield* settle(server.write(""))).status === "rejected";
    }
    if (transport === "tls" && process.platform === "linux") expect(isClosed).toBe(true);
    server.close();
    const outcome = yield* settle(readToEnd(client));
    expect(outcome.status === "rejected" ? outcome.reason.code : outcome.value.length % block.length).toBe(
      isClosed ? "ECONNRESET" : 0,
    );
  });

  onPair("a reset after our own end() is an error", function* (client, server) {
    yield* client.end();
    expect(yield* server.read()).toBeNull();
    server.reset();
    expect((yield* failureOf(client.read())).code).toBe("ECONNRESET");
  });

  onPair("a reset that a write meets first is still an error for the reader", function* (client, server) {
    // A fresh time slice, so that Bun's event loop gets no turn between the reset and the write.
    yield* sleep(1);
    client.reset();
    const failure = yield* failureOf(function* () {
      for (;;) yield* server.write("x");
    });
    expect(failure.code).toMatch(/^(ECONNRESET|EPIPE)$/);
    expect((yield* failureOf(server.read())).code).toMatch(/^(ECONNRESET|EPIPE)$/);
  });
});

describe("reading", () => {
  const onPair = (name: string, body: Parameters<typeof withPair>[1]) =>
    test(name, async () => void (await run(withPair("tcp", body))));
  const lines = ["one", "", "né ☃ 😀", "in\rside", "last"];

  for (const text of [`${lines.join("\n")}\n`, `${lines.join("\r\n")}\r\n`, lines.join("\r\n")]) {
    for (const size of [1, 1000]) {
      onPair(`lines of ${JSON.stringify(text)} in packets of ${size}`, function* (client, server) {
        const bytes = Buffer.from(text);
        const [received] = yield* all([
          map(server.lines(), async (line) => line),
          function* () {
            for (let at = 0; at < bytes.length; at += size) {
              yield* client.write(bytes.subarray(at, at + size));
              yield* sleep(1);
            }
            yield* client.end();
          },
        ]);
        expect(received).toEqual(lines);
        expect(yield* server.readLine()).toBeNull();
      });
    }
  }

  onPair("maxBytes does not count the ending, even a split one", function* (client, server) {
    yield* client.write("1234\r");
    expect(yield* failureOf(timeout(20, server.readLine({ maxBytes: 4 })))).toBeInstanceOf(TimeoutError);
    yield* client.write("\n12345\n");
    expect(yield* server.readLine({ maxBytes: 4 })).toBe("1234");
    expect((yield* failureOf(server.readLine({ maxBytes: 4 }))).code).toBe("ERR_LINE_TOO_LONG");
    expect(yield* server.readLine()).toBe("12345");
  });

  onPair("an endless line is refused without being buffered whole", function* (client, server) {
    yield* scope(function* (tasks) {
      tasks.background(client.write(Buffer.alloc(64 * MiB, "x")));
      expect((yield* failureOf(server.readLine())).code).toBe("ERR_LINE_TOO_LONG");
      expect((yield* server.read())?.length).toBeLessThan(3 * MiB);
    });
  });

  onPair("readExactly spans packets, mixes with lines, and throws at an early end", function* (client, server) {
    const body = patterned(3 * MiB);
    yield* all([
      function* () {
        yield* client.write(Buffer.concat([Buffer.from("head\n"), body, Buffer.from("tail")]));
        yield* client.end();
      },
      function* () {
        expect(yield* server.readLine()).toBe("head");
        expect(yield* server.readExactly(0)).toHaveLength(0);
        expect(body.equals(yield* server.readExactly(body.length))).toBe(true);
        expect((yield* failureOf(server.readExactly(5))).message).toContain("after 4 of 5 bytes");
        expect(String(yield* server.read())).toBe("tail");
      },
    ]);
  });

  onPair("S11: readers are served in order", function* (client, server) {
    const [first, second, third] = yield* all([
      server.readExactly(3),
      server.readLine(),
      server.read(),
      client.write("abcline\nrest"),
    ]);
    expect([String(first), second, String(third)]).toEqual(["abc", "line", "rest"]);
  });

  onPair("for await reads it from async code", function* (client, server) {
    yield* client.write("a\nb");
    yield* client.end();
    expect(yield* wait(Array.fromAsync(server.lines()))).toEqual(["a", "b"]);
    expect(yield* wait(Array.fromAsync(server))).toEqual([]);
  });

  onPair("bad arguments are refused", function* (client) {
    expect(() => client.write(5 as never)).toThrow(UsageError);
    expect(() => client.write(undefined as never)).toThrow(UsageError);
    expect(() => client.readExactly(-1)).toThrow(UsageError);
    expect(() => client.readLine({ maxBytes: NaN })).toThrow(UsageError);
    yield* client.write("");
  });
});
