import { type Contender, Strategy } from "./strategy.ts";

/** Long tests seldom repeat an order, so they need no more. */
export const MAX_TURNS_KNOWN = 20_000;

/** One turn of the runs that have made the same choices so far. */
interface KnownTurn {
  /** The tasks that became ready since the turn before. */
  readonly arrivals: readonly number[];
  /** By the task chosen. Null where the run ended. */
  readonly next: Map<number, KnownTurn | null>;
}

/** One turn of one run. */
export interface Turn {
  readonly arrivals: readonly number[];
  readonly chosen: number;
}

/** The orders tried so far, as a tree. Many seeds give the same order, and this finds that out without a run. */
export class KnownOrders {
  private first: KnownTurn | null = null;
  private size = 0;

  add(turns: readonly Turn[]): void {
    if (this.size + turns.length >= MAX_TURNS_KNOWN) return;
    let previous: { known: KnownTurn; chosen: number } | null = null;
    for (const { arrivals, chosen } of turns) {
      let known: KnownTurn | null | undefined =
        previous === null ? this.first : previous.known.next.get(previous.chosen);
      if (!known) {
        known = { arrivals, next: new Map([[chosen, null]]) };
        this.size++;
        if (previous === null) this.first = known;
        else previous.known.next.set(previous.chosen, known);
      } else if (!known.next.has(chosen)) {
        known.next.set(chosen, null);
      }
      previous = { known, chosen };
    }
  }

  /** Whether `seed` would choose just as an earlier run did. */
  has(seed: number): boolean {
    const strategy = new Strategy(seed);
    const contenders: Contender[] = [];
    let turn: KnownTurn | null | undefined = this.first ?? undefined;
    while (turn) {
      for (const id of turn.arrivals) {
        contenders[id] ??= { id, slot: 0, rank: 0, turns: 0 };
        strategy.add(contenders[id]);
      }
      turn = turn.next.get(strategy.choose()?.id ?? -1);
    }
    return turn === null;
  }
}
