import { expect, setDefaultTimeout, test } from "bun:test";
import { race, run, task, wait } from "bun-cmp";
import { exec } from "bun-cmp/io";
import { startExample } from "../io/start-example.ts";
import { hostname, isWindows } from "../io/support.ts";

setDefaultTimeout(60_000);
const ENDLESS = "/primes?below=999999999999999";

const curl = task(function* (port: number, path: string) {
  const { stdout } = yield* exec([
    "curl",
    "-s",
    "--noproxy",
    "*",
    "-w",
    " %{http_code}",
    `http://${hostname}:${port}${path}`,
  ]);
  return stdout.toString();
});

const untilRunning = task(function* (port: number, count: number) {
  while (!(yield* curl(port, "/stats")).includes(`"running":${count}`));
});

test("the service answers curl, and stops a job whose client has left", () =>
  run(function* () {
    using service = yield* startExample("prime-service/main.ts", "0", "60000");
    const { port } = service;
    expect(yield* curl(port, "/primes?below=1000")).toBe('{"primes":168} 200');
    expect(yield* curl(port, "/primes?below=many")).toEndWith(" 400");
    expect(yield* race([curl(port, ENDLESS), untilRunning(port, 1)])).toBeUndefined();
    yield* untilRunning(port, 0);
    if (isWindows) return;
    service.child.kill("SIGINT");
    expect(yield* wait(service.child.exited)).toBe(130);
  }));

test("the service gives up at its deadline", () =>
  run(function* () {
    using service = yield* startExample("prime-service/main.ts", "0", "100");
    expect(yield* curl(service.port, ENDLESS)).toBe('{"error":"No answer within 100 ms."} 503');
    yield* untilRunning(service.port, 0);
  }));
