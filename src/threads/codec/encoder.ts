import { NO_BYTES } from "./byte-reader.ts";
import { copyBytes } from "./copy-bytes.ts";
import { spend } from "./transfer.ts";
import { type Cargo, ValueWriter } from "./value-writer.ts";

/** A scratch buffer larger than this serves one value only. */
const KEPT_SCRATCH_BYTES = 1 << 20;

/** A value that needs a MessagePort: `port.postMessage(parcel.message, parcel.transferList)`. */
export interface Parcel {
  readonly message: { readonly bytes: Uint8Array; readonly attachments: readonly unknown[] };
  readonly transferList: Bun.Transferable[];
}

/**
 * Turns values into bytes from which `decode` makes what `structuredClone` would (P2).
 *
 * @example
 * encoder.encode(value);
 * if (encoder.needsPort) {
 *   const { message, transferList } = encoder.takeParcel();
 *   port.postMessage(message, transferList); // The other side calls decodeParcel(message).
 * } else {
 *   encoder.copyTo(shared, offset); // The other side calls decode(shared, offset, length).
 * }
 * encoder.release();
 */
export class Encoder {
  /** Scratch whose first `length` bytes are the last value. Valid until the next `encode` or `release`. */
  bytes = NO_BYTES;
  length = 0;
  private cargo: Cargo | undefined;
  private idleWriter: ValueWriter | undefined;

  /** Runs each getter once. Throws a `DataCloneError` for what cannot be cloned, or what a getter throws. */
  encode(value: unknown): void {
    this.write(value, false);
  }

  /** `encode` for the array of a rest parameter. It skips the costly search for holes and named properties. */
  encodeArguments(args: readonly unknown[]): void {
    this.write(args, true);
  }

  /** Whether the last value holds shared memory, a `transfer` or a host object, so that its bytes are not enough. */
  get needsPort(): boolean {
    return this.cargo !== undefined;
  }

  /** Whether the last value holds a `transfer`. */
  get movesObjects(): boolean {
    return (this.cargo?.moved.size ?? 0) > 0;
  }

  /** What `decode` needs beside the bytes of the last value. */
  get attachments(): readonly unknown[] {
    return this.cargo?.attachments ?? [];
  }

  /** Copies the `length` bytes to `target`. Throws if they do not fit. */
  copyTo(target: Uint8Array, offset: number): void {
    if (offset + this.length > target.length) throw new RangeError("An encoded value does not fit its target.");
    copyBytes(this.bytes, 0, this.length, target, offset);
  }

  /**
   * The last value as a message of its own, which can be kept and posted later. Nothing moves until
   * it is posted, but the value's `transfer` marks are spent. Posting throws if a listed object cannot move.
   */
  takeParcel(): Parcel {
    const { cargo, attachments } = this;
    const bytes = new Uint8Array(this.bytes.subarray(0, this.length));
    const transferList = [...(cargo?.moved ?? [])] as Bun.Transferable[];
    // Moving a small buffer costs more than copying it.
    if (bytes.length > KEPT_SCRATCH_BYTES) transferList.push(bytes.buffer);
    this.discard();
    return { message: { bytes, attachments }, transferList };
  }

  /** As `release`, and spends the value's `transfer` marks, so that they move nothing in a later call. */
  discard(): void {
    this.cargo?.marks.forEach(spend);
    this.release();
  }

  /** Lets go of the last value now, and of a huge scratch with it. The next `encode` does so too. */
  release(): void {
    this.bytes = NO_BYTES;
    this.length = 0;
    this.cargo = undefined;
  }

  private write(value: unknown, isList: boolean): void {
    // A getter may call back into this encoder. It then finds no idle writer, and makes its own.
    const writer = this.idleWriter ?? new ValueWriter();
    this.idleWriter = undefined;
    try {
      writer.write(value, isList);
      this.bytes = writer.bytes;
      this.length = writer.length;
      this.cargo = writer.cargo;
    } catch (error) {
      this.cargo = writer.cargo;
      this.discard();
      throw error;
    } finally {
      writer.reset();
      if (writer.bytes.length <= KEPT_SCRATCH_BYTES) this.idleWriter = writer;
    }
  }
}
