import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { all, forEach, run, sleep, wait } from "bun-cmp";
import { connect, exec, listen } from "bun-cmp/io";
import { startExample } from "../io/start-example.ts";
import { failureOf, hostname, patterned, readToEnd, scratchFolder, sharedCertificate } from "../io/support.ts";

setDefaultTimeout(120_000);
const MiB = 1024 * 1024;
const startProxy = (port: number) => startExample("proxy.ts", "0", hostname, String(port));

test("curl and openssl reach a TLS listener through the proxy", () =>
  run(function* () {
    using folder = scratchFolder();
    const tls = sharedCertificate();
    const ca = join(folder.path, "ca.pem");
    writeFileSync(ca, tls.cert);
    using listener = yield* listen({ port: 0, tls });
    using proxy = yield* startProxy(listener.port);
    const address = `${hostname}:${proxy.port}`;
    const answer = function* () {
      using stream = yield* listener.accept();
      while (yield* stream.readLine());
      yield* stream.write("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello");
    };
    for (const client of [
      ["curl", "-sS", "--noproxy", "*", "--cacert", ca, `https://${address}/`],
      ["openssl", "s_client", "-quiet", "-verify_return_error", "-CAfile", ca, "-connect", address],
    ]) {
      const [{ stdout, exitCode }] = yield* all([exec(client, { stdin: "GET / HTTP/1.1\n\n" }), answer]);
      expect([stdout.toString().slice(-5), exitCode]).toEqual(["hello", 0]);
    }
  }));

test("the proxy passes on a half-close, a reset and a refusal", () =>
  run(function* () {
    using listener = yield* listen({ port: 0 });
    using proxy = yield* startProxy(listener.port);
    const dial = () => connect({ hostname, port: proxy.port });
    using client = yield* dial();
    using server = yield* listener.accept();
    yield* client.write("question");
    yield* client.end();
    expect(String(yield* readToEnd(server))).toBe("question");
    yield* server.write("part\n");
    expect(yield* client.readLine()).toBe("part");
    server.reset();
    expect((yield* failureOf(client.read())).code).toBe("ECONNRESET");

    listener.close();
    const refusal = yield* failureOf(function* () {
      using refused = yield* dial();
      yield* refused.read();
    });
    expect(refusal.code).toBe("ECONNRESET");
  }));

test("1 GiB reaches a slow reader intact, while the proxy's memory stays flat", () =>
  run(function* () {
    using listener = yield* listen({ port: 0 });
    using proxy = yield* startProxy(listener.port);
    using reader = yield* connect({ hostname, port: proxy.port });
    using writer = yield* listener.accept();
    const sent = { bytes: 0, checksum: 0 };
    const received = { bytes: 0, checksum: 0 };
    const tally = (total: typeof sent, chunk: Uint8Array) => {
      total.bytes += chunk.length;
      total.checksum = Bun.hash.crc32(chunk, total.checksum);
    };
    let greatestLead = 0;
    yield* all([
      function* () {
        const block = patterned(MiB);
        for (let index = 0; index < 1024; index++) {
          block.writeUInt32LE(index);
          yield* writer.write(block);
          tally(sent, block);
          greatestLead = Math.max(greatestLead, sent.bytes - received.bytes);
        }
        yield* writer.end();
      },
      forEach(reader, function* (chunk, index) {
        tally(received, chunk);
        if (index % 16 === 0) yield* sleep(index === 0 ? 500 : 2);
      }),
    ]);
    expect(received).toEqual({ bytes: 1024 * MiB, checksum: sent.checksum });
    // Four socket buffers lie between the two, and the kernel may grow each to tens of MiB.
    expect(greatestLead).toBeLessThan(128 * MiB);
    // On Linux a child's maxRSS starts from its parent's, which earlier tests have raised.
    const status = process.platform === "linux" ? readFileSync(`/proc/${proxy.child.pid}/status`, "utf8") : null;
    proxy.child.kill();
    yield* wait(proxy.child.exited);
    const peak = status ? Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) * 1024 : proxy.child.resourceUsage()?.maxRSS;
    expect(peak).toBeLessThan(300 * MiB);
  }));
