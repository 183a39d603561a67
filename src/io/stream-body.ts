import { cancel } from "../core/cancel.ts";
import { FAILED, type Fiber, RETURNED } from "../core/fiber.ts";
import { printFailure } from "../core/report.ts";
import type { Action, Task } from "../core/task.ts";
import { thread } from "../core/thread.ts";
import { checkFunction } from "../core/work.ts";
import { CancelledError, UsageError } from "../errors.ts";
import { checkData } from "./data.ts";
import { ioError } from "./io-error.ts";
import { ioWait } from "./io-wait.ts";
import { ServerGroup } from "./serve.ts";

/** Sends one piece of a body, once the client has room for it. Cancelled, it sends nothing. */
export type WriteBody = (data: Uint8Array | string) => Task<void>;

/**
 * A response body that a task writes, for a handler of `serve`. The task starts when the body is
 * first read, and belongs to the server: it is cancelled when the client leaves, and drained at
 * shutdown. If it fails, the failure is logged and the response is cut off, so that it cannot pass
 * for a whole one.
 *
 * ```ts
 * return new Response(streamBody(function* (write) {
 *   for (;;) yield* write(`data: ${yield* events.receive()}\n\n`);
 * }));
 * ```
 */
export function streamBody(produce: Action<[write: WriteBody]>): ReadableStream<Uint8Array> {
  checkFunction("The argument of streamBody()", produce);
  const server = enclosingServer();
  const { context } = thread.fiber as Fiber;
  /** Writes that wait for a pull, oldest first. */
  const waiting = new Set<() => void>();
  let body: ReadableStreamDefaultController<Uint8Array>;
  let producer: Fiber | undefined;
  let hasRoom = false;
  let isOpen = true;

  const write: WriteBody = (data) => {
    checkData("The data for write()", data);
    return ioWait<void>("room in a response body", (resolve) => {
      const send = (): void => {
        waiting.delete(send);
        hasRoom = false;
        resolve();
        // A copy, since the writer may reuse its buffer before Bun has sent this.
        body.enqueue(Buffer.from(data));
      };
      if (!isOpen) throw ioError("ERR_STREAM_WRITE_AFTER_END", "Cannot write to a response body that has ended");
      if (data.length === 0) resolve();
      else if (hasRoom) send();
      else waiting.add(send);
      return () => void waiting.delete(send);
    });
  };

  const onEnded = ({ flags, result }: Fiber): void => {
    if (flags & FAILED) printFailure(result);
    if (!isOpen) return;
    isOpen = false;
    if (flags & RETURNED) body.close();
    else body.error(new CancelledError("The response body was cut off."));
  };

  return new ReadableStream<Uint8Array>(
    {
      pull(controller) {
        body = controller;
        hasRoom = true;
        if (producer) waiting.values().next().value?.();
        else if (server.isRunning) producer = server.launch(produce, [write], onEnded, context ?? undefined);
        else controller.error(new CancelledError("The server has stopped."));
      },
      cancel() {
        isOpen = false;
        if (producer) cancel(producer);
      },
    },
    { highWaterMark: 0 },
  );
}

function enclosingServer(): ServerGroup {
  for (let fiber = thread.fiber; fiber !== null; fiber = fiber.parent) {
    if (fiber.owner instanceof ServerGroup) return fiber.owner;
  }
  throw new UsageError(
    "streamBody() was called outside a handler of serve(), or after an await in one. Call it from a function* handler.",
  );
}
