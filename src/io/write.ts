import type { Connection, Outgoing } from "./connection.ts";
import { IoWait } from "./io-wait.ts";

/** A write, or with no data a half-close. Both wait behind earlier writes. */
export class Write extends IoWait<void> implements Outgoing {
  declare bytes: Uint8Array | undefined;
  declare sent: number;
  declare private data: Uint8Array | string | undefined;
  declare private readonly connection: Connection;

  constructor(connection: Connection, data: Uint8Array | string | undefined) {
    super();
    this.bytes = undefined;
    this.sent = 0;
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
