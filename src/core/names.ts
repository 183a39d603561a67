// What tasks are called in dumps, stacks, traces and messages.

import type { Fiber } from "./fiber.ts";
import { type Body, type Frame, TRANSPARENT } from "./frame.ts";
import { type Place, Site, shortPlace } from "./source-site.ts";

export const ANONYMOUS = "(anonymous)";

/** Past this many closures with one source text, they come from a loop, and share the latest site. */
const MAX_SITES_PER_TEXT = 32;
/** Only generated code has more. */
const MAX_TEXTS = 20_000;

/** Such as `const load = `, `load: `, or `this.load = `, up to the call of `task`. */
const BINDING =
  /(?<!\?\s*[\w$.]*)(#?[\p{ID_Start}$_][\p{ID_Continue}$]*)\s*(?::[^=]*(?:=>[^=]*)*=|[=:])\s*(?:[\w$]+\.)?$/u;

class Definition {
  readonly site = new Site();
  readonly ordinal: number;
  name: string | undefined = undefined;

  constructor(ordinal: number) {
    this.ordinal = ordinal;
  }
}

const definitions = new WeakMap<Body, Definition>();
const latestByText = new Map<string, Definition>();

function textOf(body: Body): string {
  return Function.prototype.toString.call(body);
}

/** For `task()`: most bodies are anonymous, so the call that defines one has to identify it. */
export function noteDefinition(body: Body): void {
  const text = textOf(body);
  const ordinal = (latestByText.get(text)?.ordinal ?? 0) + 1;
  if (ordinal > MAX_SITES_PER_TEXT || latestByText.size >= MAX_TEXTS) return;
  const definition = new Definition(ordinal);
  definitions.set(body, definition);
  latestByText.set(text, definition);
}

function definitionOf(body: Body): Definition | undefined {
  const own = definitions.get(body);
  if (own !== undefined) return own;
  const latest = latestByText.get(textOf(body));
  return latest?.ordinal === MAX_SITES_PER_TEXT ? latest : undefined;
}

/** Where `task()` was called on this function, if it was. */
export function placeOfDefinition(body: Body | null): Place | null {
  return body === null ? null : (definitionOf(body)?.site.place ?? null);
}

/** A function's own name, else what the result of its `task()` was assigned to, else the file and line of that call. */
export function functionName(body: Body | null): string {
  if (body === null) return ANONYMOUS;
  if (typeof body.name === "string" && body.name !== "") return body.name;
  const definition = definitionOf(body);
  if (definition === undefined) return ANONYMOUS;
  if (definition.name === undefined) {
    const place = definition.site.place;
    definition.name = place === null ? ANONYMOUS : (bindingAt(place) ?? shortPlace(place));
  }
  return definition.name;
}

function bindingAt({ file, line, column }: Place): string | undefined {
  let source: string;
  try {
    source = process.getBuiltinModule("node:fs").readFileSync(file, "utf8");
  } catch {
    return undefined;
  }
  const text = source.split("\n", line)[line - 1] ?? "";
  return BINDING.exec(text.slice(Math.max(0, column - 200), column - 1))?.[1];
}

/** The name that it was given, else that of its function. It takes time in the call depth. */
export function taskName(fiber: Fiber): string {
  const given = fiber.extras?.name;
  if (given !== undefined) return String(given);
  let base = fiber.top;
  let outermostCall: Frame<unknown> | null = null;
  for (let frame = base; frame !== null; frame = frame.caller) {
    base = frame;
    if (!(frame.state & TRANSPARENT)) outermostCall = frame;
  }
  // An anonymous Step that only returns a Task, as in `() => load(id)`, goes by that Task's name.
  const name = functionName(base?.body ?? null);
  return name === ANONYMOUS ? functionName(outermostCall?.body ?? null) : name;
}
