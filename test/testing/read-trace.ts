import { afterAll, expect } from "bun:test";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

interface TraceEvent {
  ph: string;
  name: string;
  tid: number;
  ts: number;
  dur: number;
  id: number;
  id2: { local: string };
  args: Record<string, unknown>;
}

/** Gives a function that makes fresh paths, in a folder that goes when the test file ends. */
export function tracePaths() {
  const folder = mkdtempSync(join(tmpdir(), "bun-cmp-trace-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  let count = 0;
  return () => join(folder, "nested", `${count++}.json`);
}

/** Reads a trace as a viewer would: spans paired, and each arrow bound to the innermost turn around each end. */
export function readTrace(path: string) {
  const file = JSON.parse(readFileSync(path, "utf8"));
  const events: TraceEvent[] = file.traceEvents;
  const ofPhase = (ph: string) => events.filter((event) => event.ph === ph);
  const turns = ofPhase("X");
  const spans = ofPhase("b");
  expect(ofPhase("e").length).toBe(spans.length);
  const turnAt = ({ tid, ts }: TraceEvent) =>
    turns.findLast((turn) => turn.tid === tid && turn.ts <= ts && ts <= turn.ts + turn.dur + 0.001);
  const ends = new Map(ofPhase("f").map((event) => [event.id, event]));
  const arrows = () =>
    ofPhase("s").map((start) => ({
      name: start.name,
      from: turnAt(start),
      to: turnAt(ends.get(start.id) as TraceEvent),
    }));
  const threads = events.filter((event) => event.name === "thread_name" && event.ph === "M");
  return { turns, spans, arrows, threads, dropped: file.otherData.droppedEvents as number };
}
