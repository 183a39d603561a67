import { Encoder, encodeScalar, hasUnspentMarks, MAX_SCALAR_BYTES, type Parcel } from "../codec/index.ts";
import { Form } from "./wire.ts";

/** Shared memory never shrinks, so a value past this size goes by mail, whose memory is released. */
const MAX_SHARED_BYTES = 128 * 1024 * 1024;

const KEY_LENGTH_BYTES = 4;

/** A job's arguments or result on their way into shared memory. Each thread has one, which `release` makes reusable. */
class Payload {
  bytes: Uint8Array;
  length = 0;
  /** Whether bytes cannot carry it, or should not. */
  needsMail = false;
  private readonly scalar = Buffer.allocUnsafeSlow(MAX_SCALAR_BYTES);
  private readonly encoder = new Encoder();

  constructor() {
    this.bytes = this.scalar;
  }

  /** Throws for what cannot be cloned. */
  set(value: unknown): void {
    this.release();
    this.length = encodeScalar(value, this.scalar, 0);
    if (this.length > 0) return;
    this.encoder.encode(value);
    this.adoptEncoded();
  }

  /** As `set`. Returns the form. */
  setArguments(args: readonly unknown[]): number {
    if (args.length === 1) {
      this.set(args[0]);
      return Form.Value;
    }
    this.encoder.encodeArguments(args);
    this.adoptEncoded();
    return Form.ArgumentList;
  }

  /** As `setArguments`. */
  setTraced(context: object, args: readonly unknown[]): number {
    this.setArguments([context, args]);
    return Form.Traced;
  }

  /** For a call that is never made: its `transfer` marks must not move anything in a later one. */
  discardArguments(args: readonly unknown[]): void {
    if (!hasUnspentMarks()) return;
    try {
      this.encoder.encodeArguments(args);
      this.encoder.discard();
    } catch {
      // The encoder has spent the marks that it reached.
    }
  }

  /** The attachments, if they are all that keeps the value out of shared memory and none has to move. */
  get lendable(): readonly unknown[] | null {
    const { encoder } = this;
    return encoder.movesObjects || encoder.length > MAX_SHARED_BYTES ? null : encoder.attachments;
  }

  /** The bytes behind the key of a loan, for `splitLoanKey`. */
  withLoanKey(key: string): Uint8Array {
    const start = KEY_LENGTH_BYTES + key.length;
    const bytes = Buffer.allocUnsafe(start + this.length);
    bytes.writeUInt32LE(key.length);
    bytes.write(key, KEY_LENGTH_BYTES, "latin1");
    this.encoder.copyTo(bytes, start);
    return bytes;
  }

  /** Only for a value longer than a scalar, which always fits in its job's cell. */
  takeParcel(): Parcel {
    const parcel = this.encoder.takeParcel();
    this.release();
    return parcel;
  }

  release(): void {
    if (this.bytes === this.scalar) return;
    this.encoder.release();
    this.bytes = this.scalar;
    this.length = 0;
    this.needsMail = false;
  }

  private adoptEncoded(): void {
    const { bytes, length, needsPort } = this.encoder;
    this.bytes = bytes;
    this.length = length;
    this.needsMail = needsPort || length > MAX_SHARED_BYTES;
  }
}

export const payload = new Payload();

/** Undoes `withLoanKey`. The bytes are a copy, so they can wait for their attachments. */
export function splitLoanKey(source: Uint8Array, length: number): { key: string; bytes: Uint8Array } {
  const copy = Buffer.from(source.subarray(0, length));
  const start = KEY_LENGTH_BYTES + copy.readUInt32LE();
  return { key: copy.toString("latin1", KEY_LENGTH_BYTES, start), bytes: copy.subarray(start) };
}
