import { expect, test } from "bun:test";

const example = `${import.meta.dir}/../../examples/crawler.ts`;

test("the crawler visits every page once, through a failure, a hang and a broken link", async () => {
  const child = Bun.spawn([process.execPath, example], { stderr: "inherit" });
  const output = await child.stdout.text();
  expect(output).toContain("/missing: Error: HTTP 404");
  expect(output).toMatch(/^50 pages crawled, \d+ retried, 1 failed$/m);
  expect(await child.exited).toBe(0);
}, 60_000);

test.skipIf(process.platform === "win32")(
  "Ctrl-C stops the crawler, which still prints its summary",
  async () => {
    const child = Bun.spawn([process.execPath, example, "1e12"], { stderr: "inherit" });
    let output = "";
    let isInterrupted = false;
    for await (const chunk of child.stdout) {
      output += Buffer.from(chunk);
      if (isInterrupted || !output.includes("/missing")) continue;
      isInterrupted = true;
      child.kill("SIGINT");
    }
    expect(output).toMatch(/^[1-9]\d* pages crawled/m);
    expect(await child.exited).toBe(130);
  },
  60_000,
);
