import { expect, setDefaultTimeout, test } from "bun:test";
import { race, run, task, wait } from "bun-cmp";
import { connect, exec } from "bun-cmp/io";
import { startExample } from "../io/start-example.ts";
import { hostname, isWindows, readToEnd } from "../io/support.ts";

setDefaultTimeout(60_000);

const join = task(function* (port: number, name: string) {
  const stream = yield* connect({ hostname, port });
  yield* stream.readLine();
  yield* stream.write(`${name}\r\n`);
  expect(yield* stream.readLine()).toBe(`* ${name} joined`);
  return stream;
});

test.skipIf(isWindows)("the chat relays what curl says, and says goodbye on Ctrl-C", () =>
  run(function* () {
    using chat = yield* startExample("chat.ts", "0");
    using first = yield* join(chat.port, "first");
    yield* race([
      exec(["curl", "-sN", "--noproxy", "*", `telnet://${hostname}:${chat.port}`], { stdin: "curl\nnée ☃\n" }),
      function* () {
        expect(yield* first.readLine()).toBe("* curl joined");
        expect(yield* first.readLine()).toBe("curl: née ☃");
      },
    ]);
    chat.child.kill("SIGINT");
    expect(String(yield* readToEnd(first))).toEndWith("* Goodbye\n");
    expect(yield* wait(chat.child.exited)).toBe(130);
  }),
);

test("the chat drops a client that does not read, and keeps one that does", () =>
  run(function* () {
    using chat = yield* startExample("chat.ts", "0");
    using _slow = yield* join(chat.port, "slow");
    using talker = yield* join(chat.port, "talker");
    using reader = yield* join(chat.port, "reader");
    const line = "x".repeat(4000);
    let notice: string | null = null;
    while (notice === null) {
      yield* talker.write(`${line}\n`.repeat(100));
      for (let heard = 0; heard < 100; ) {
        const next = yield* reader.readLine();
        if (next === `talker: ${line}`) heard++;
        else notice = String(next);
      }
    }
    expect(notice).toBe("* slow was too slow, and was dropped");
  }));

test("the chat keeps a reader through a burst of short lines, and drops a client with an endless one", () =>
  run(function* () {
    using chat = yield* startExample("chat.ts", "0");
    using talker = yield* join(chat.port, "talker");
    using reader = yield* join(chat.port, "reader");
    yield* talker.write(`${"hi\n".repeat(5000)}${"x".repeat(5000)}`);
    for (let heard = 0; heard < 5000; heard++) expect(yield* reader.readLine()).toBe("talker: hi");
    expect(yield* reader.readLine()).toBe("* talker left");
  }));
