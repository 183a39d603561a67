import type { Fiber } from "../core/fiber.ts";
import type { Progress } from "../core/request.ts";
import { Take } from "../core/take.ts";
import { requireEventLoop } from "../core/wait.ts";

/** A take from a socket's supply (S7). It refuses `runSync` (L9), and holds `simulate`'s clock. */
export abstract class IoTake<T> extends Take<T> {
  override get holdsClock(): boolean {
    return true;
  }

  protected override begin(fiber: Fiber): Progress<T> {
    requireEventLoop(fiber, "bun-cmp/io");
    return super.begin(fiber);
  }
}
