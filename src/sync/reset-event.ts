import type { Fiber } from "../core/fiber.ts";
import { label } from "../core/label.ts";
import { FINISHED, type Progress } from "../core/request.ts";
import type { Task } from "../core/task.ts";
import { Wait } from "../core/wait.ts";

class EventWait extends Wait<void> {
  declare private readonly event: ResetEvent;
  declare private readonly waiters: Set<Fiber>;

  constructor(event: ResetEvent, waiters: Set<Fiber>) {
    super();
    this.event = event;
    this.waiters = waiters;
  }

  protected begin(fiber: Fiber): Progress<void> {
    if (this.event.isSet) return fiber.loop.spend() ? FINISHED : fiber.giveWay(this);
    this.waiters.add(fiber);
    return fiber.suspendOn(this);
  }

  protected resume(): Progress<void> {
    return FINISHED;
  }

  cancel(fiber: Fiber): boolean {
    this.waiters.delete(fiber);
    return true;
  }

  describe(): string {
    return label("ResetEvent", this.event);
  }
}

/** A flag that tasks can wait for. It stays set until `reset`. */
export class ResetEvent {
  readonly #waiters = new Set<Fiber>();
  #isSet = false;

  /** Waits until the flag is set. Cancellation just stops the waiting. */
  wait(): Task<void> {
    return new EventWait(this, this.#waiters);
  }

  /** Wakes every waiter, in order. They go on even if `reset` comes before their turn. */
  set(): void {
    this.#isSet = true;
    for (const fiber of this.#waiters) fiber.wake();
    this.#waiters.clear();
  }

  reset(): void {
    this.#isSet = false;
  }

  get isSet(): boolean {
    return this.#isSet;
  }
}
