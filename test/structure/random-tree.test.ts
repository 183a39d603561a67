import { expect, test } from "bun:test";
import { explore, simulate } from "bun-cmp/testing";
import { RandomTree } from "./random-tree.ts";

/** For a longer search: RANDOM_TREES=50000 bun test random-tree */
const SEEDS = Number(process.env.RANDOM_TREES ?? 150);

const orders: Record<string, (tree: () => RandomTree, seed: number) => Promise<void>> = {
  "in FIFO order": (tree) => simulate(() => tree().run()),
  "in random order": (tree, seed) => explore(() => tree().run(), { runs: 1, seed }),
};

for (const [order, runTree] of Object.entries(orders)) {
  test(
    `S1 to S7, S12: random trees end, clean up in order, and lose no error, item or permit, ${order}`,
    async () => {
      const totals = new Map<string, number>();
      for (let seed = 0; seed < SEEDS; seed++) {
        let tree = new RandomTree(seed);
        const faults = await runTree(() => (tree = new RandomTree(seed)), seed).then(
          () => tree.audit(),
          (error) => [String(error)],
        );
        expect({ seed, faults }).toEqual({ seed, faults: [] });
        for (const [name, count] of Object.entries(tree.counts)) totals.set(name, (totals.get(name) ?? 0) + count);
      }
      // The trees really did each of these things.
      for (const total of totals.values()) expect(total).toBeGreaterThan(SEEDS / 2);
    },
    60_000 + SEEDS * 100,
  );
}
