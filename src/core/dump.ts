import { type Fiber, READY } from "./fiber.ts";
import { type Frame, TRANSPARENT } from "./frame.ts";
import { Group } from "./group.ts";
import { openRoots } from "./root.ts";

/** A fiber and all below it, parents first. */
export function* walkTree(top: Fiber): Generator<{ fiber: Fiber; depth: number; isLeaf: boolean }> {
  const pending = [{ fiber: top, depth: 0 }];
  for (let entry = pending.pop(); entry !== undefined; entry = pending.pop()) {
    const { fiber, depth } = entry;
    const last = fiber.wait instanceof Group ? fiber.wait.last : null;
    yield { fiber, depth, isLeaf: last === null };
    for (let child = last; child !== null; child = child.previous) pending.push({ fiber: child, depth: depth + 1 });
  }
}

export function describeTree(top: Fiber): string {
  const lines: string[] = [];
  for (const { fiber, depth } of walkTree(top)) {
    const calls: string[] = [];
    for (let frame: Frame<unknown> | null = fiber.top; frame !== null; frame = frame.caller) {
      if (!(frame.state & TRANSPARENT)) calls.push(frame.body?.name || "(anonymous)");
    }
    const name = fiber.extras?.name ?? calls.at(-1) ?? "(anonymous)";
    const status = fiber.flags & READY ? "ready" : fiber.wait ? `waits on ${fiber.wait.describe()}` : "running";
    lines.push(`${"  ".repeat(Math.min(depth, 40))}${name} [${calls.reverse().join(" > ")}] ${status}`);
  }
  return lines.join("\n");
}

/** The live task tree of this thread as text: each task's name, call chain and what it waits on. */
export function dump(): string {
  return openRoots()
    .map((root) => describeTree(root.fiber))
    .join("\n");
}
