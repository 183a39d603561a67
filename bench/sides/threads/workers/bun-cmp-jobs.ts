import { all, type Coroutine, defineJobs, subjob, task } from "bun-cmp";
import { leaf } from "../leaves.ts";

const tree = task(function* (from: number, to: number): Coroutine<number> {
  if (to - from === 1) return leaf(from);
  const split = from + Math.ceil((to - from) / 5);
  const [small, large] = yield* all([subjob(tree, from, split), subjob(tree, split, to)]);
  return small + large;
});

export default defineJobs({ echo: (value: unknown) => value, tree });
