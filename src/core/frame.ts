import { isObject, UsageError } from "../errors.ts";
import type { Fiber } from "./fiber.ts";
import { type Progress, Request, SUSPEND, type Suspension } from "./request.ts";
import { type Action, CONSUMED, Task } from "./task.ts";
import { MAX_INLINE_DEPTH, thread } from "./thread.ts";

/** The runtime's own frame, which `defer` and `use` look through (S12). */
export const TRANSPARENT = 1 << 1;
/** `return()` was called on the generator. Whatever the frame does next, its caller unwinds too (S6). */
export const UNWINDING = 1 << 2;
/** The frame holds one count of its fiber's `mask`, so that waits in its `finally` run. */
export const MASKING = 1 << 3;
/** The frame has used up its time to unwind (S5). */
export const OVERDUE = 1 << 4;
/** The frame threw or was cancelled. */
export const ENDED_EARLY = 1 << 5;

export type Cleanup = Task<unknown> | Action<[]>;
export type Body = (...args: never[]) => unknown;
export type Resumable = Required<Iterator<Suspension, unknown, unknown>>;

/** A generator that the runtime holds. A fiber's frames form a stack, and only the top one is resumed (T4). */
export class Frame<T> extends Task<T> {
  /** Null once the frame has ended (T5), and while a fiber's first frame still has to call its Step. */
  declare generator: Resumable | null;
  /** The function that made the generator, for its name. */
  declare body: Body | null;
  declare caller: Frame<unknown> | null;
  declare defers: Cleanup[] | null;

  constructor(generator: Resumable | null, body: Body | null) {
    super();
    this.generator = generator;
    this.body = body;
    this.caller = null;
    this.defers = null;
  }

  /** Starts inline. Anything but a plain return or a suspension is left to the driver. */
  protected next(sent?: unknown): Progress<T> {
    if (sent !== undefined) return sent as Progress<T>;
    const depth = thread.depth;
    // biome-ignore lint/complexity/noArguments: tells yield* from for…of, with no allocation
    const argumentCount = arguments.length;
    if (this.state & CONSUMED || depth >= MAX_INLINE_DEPTH || argumentCount === 0) {
      return this.refuseStart(argumentCount);
    }
    const fiber = thread.fiber as Fiber;
    const caller = fiber.top;
    this.state |= CONSUMED;
    this.caller = caller;
    fiber.top = this;
    thread.depth = depth + 1;
    let progress: Progress<unknown>;
    try {
      progress = (this.generator as Resumable).next(undefined);
    } catch (error) {
      progress = new Request("failed", error);
    }
    thread.depth = depth;
    const value = progress.value;
    if (!progress.done) return value === SUSPEND ? SUSPEND : toRequest(value);
    if (this.defers !== null || isTask(value)) return new Request("returned", value);
    fiber.top = caller;
    this.release();
    return progress as Progress<T>;
  }

  release(): void {
    this.generator = null;
    this.body = null;
    this.caller = null;
  }
}

export function isTask(value: unknown): value is Task<unknown> {
  return isObject(value) && value instanceof Task;
}

/** A Task over one of the runtime's own generators. */
export function transparentFrame<T>(generator: Iterator<Suspension, T, unknown> | null): Frame<T> {
  const frame = new Frame<T>(generator as Resumable | null, null);
  frame.state |= TRANSPARENT;
  return frame;
}

/** What the driver should do about a yielded value. */
export function toRequest(yielded: unknown): Request {
  if (yielded instanceof Request) return yielded;
  const message = "A task used a bare yield. Write yield* before a Task, and yield* wait(promise) for a promise.";
  return new Request("throw", new UsageError(message));
}
