import { receiveMessageOnPort } from "node:worker_threads";
import { decode, decodeParcel, Encoder } from "../../src/threads/codec/index.ts";

const encoder = new Encoder();

/** Sends `value` as the runtime does: through shared memory, which is then reused, or else through a port. */
// biome-ignore lint/suspicious/noExplicitAny: tests look into whatever arrives
export function roundTrip(value: unknown): any {
  encoder.encode(value);
  if (encoder.needsPort) {
    const { message, transferList } = encoder.takeParcel();
    const { port1, port2 } = new MessageChannel();
    try {
      port1.postMessage(message, transferList as never);
      return decodeParcel(receiveMessageOnPort(port2 as never)?.message);
    } finally {
      port1.close();
    }
  }
  const shared = new Uint8Array(new SharedArrayBuffer(encoder.length + 5));
  encoder.copyTo(shared, 3);
  const arrived = decode(shared, 3, encoder.length);
  shared.fill(0xaa);
  return arrived;
}
