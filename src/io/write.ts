import type { Connection, Outgoing } from "./connection.ts";
import { IoWait } from "./io-wait.ts";

/** A write, or with no data a half-close. Both wait behind earlier writes. */
export class Write extends IoWait<void> implements Outgoing {
  bytes: Uint8Array | undefined = undefined;
  sent = 0;
  private data: Uint8Array | string | undefined;
  private readonly connection: Connection;

  constructor(connection: Connection, data: Uint8Array | string | undefined) {
    super();
    this.data = data;
    this.connection = connection;
  }

  protected start(): void {
    const { connection, data } = this;
    this.data = undefined;
    const sent = data === undefined ? 0 : connection.writeNow(data);
    if (sent < 0) {
      this.resolve();
      return;
    }
    this.sent = sent;
    this.bytes = typeof data === "string" ? Buffer.from(data) : data;
    connection.enqueue(this);
  }

  protected withdraw(): void {
    this.connection.withdraw(this);
  }

  describe(): string {
    return `room to write to ${this.connection.name}`;
  }
}
