import { expect, jest, test } from "bun:test";
import { Alarms } from "../../src/threads/pool/alarms.ts";

test("an alarm fires although a later one was set first", async () => {
  const alarms = new Alarms();
  const late = alarms.set(3_600_000, () => {});
  expect(await new Promise((resolve) => alarms.set(1, () => resolve("early")))).toBe("early");
  alarms.clear(late);
});

test("under fake timers, an alarm that sets itself again leaves Bun's event loop its turns", async () => {
  const alarms = new Alarms();
  jest.useFakeTimers();
  try {
    const order: string[] = [];
    await new Promise<void>((resolve) => {
      alarms.set(1, () => {
        queueMicrotask(() => order.push("turn"));
        alarms.set(1, () => {
          order.push("again");
          resolve();
        });
      });
    });
    expect(order).toEqual(["turn", "again"]);
  } finally {
    jest.useRealTimers();
  }
});
