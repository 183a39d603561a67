import { expect, test } from "bun:test";
import { all, Sender, SharedChannel, yieldNow } from "bun-cmp";
import { drivers } from "../core/support.ts";

test.each(drivers)(
  "Q6: under %s, a value arrives although its sender never rang",
  async (_name, drive) => {
    const channel = new SharedChannel<number>();
    // The receiver's slot is outside this table, which leaves things as a kill between the two native calls would.
    const handle = { ...channel.handle, table: new SharedArrayBuffer(16, { maxByteLength: 16 }) };
    function* sendWithoutRinging() {
      yield* yieldNow();
      return new Sender<number>(handle).trySend(7);
    }
    expect(await drive(all([channel.receive(), sendWithoutRinging]))).toEqual([7, true]);
  },
  30_000,
);
