import { describe, expect, test } from "bun:test";
import { runFixture } from "./run-fixture.ts";

describe.each(["run", "runSync"])("under %s", (mode) => {
  test("Q2, Q3: four Workers deliver a million wakes, each once, while the receiver forces collections", async () => {
    const million = 1_000_000;
    expect(await runFixture("million-wakes.ts", mode, "0")).toEqual({
      parked: million,
      received: million,
      won: million,
      wrongCodes: 0,
      kills: 0,
    });
  }, 120_000);

  test("Q6: none of a million wakes is lost or doubled while a Worker is terminated at random", async () => {
    const { parked, received, won, wrongCodes, kills } = await runFixture("million-wakes.ts", mode, "10");
    expect(parked).toBeGreaterThanOrEqual(1_000_000);
    expect(kills).toBeGreaterThanOrEqual(10);
    expect({ received, wrongCodes }).toEqual({ received: parked, wrongCodes: 0 });
    // A Worker can die between a wake and counting it.
    expect(won).toBeWithin(received - kills, received + 1);
  }, 120_000);

  test("Q6: a wake arrives although its Worker ended before it could notify", async () => {
    expect(await runFixture("killed-before-notify.ts", mode)).toEqual({ code: 7 });
  }, 120_000);
});
