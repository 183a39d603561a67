/** The leaves of the scaling row's tree. */
export const LEAVES = 100;

/** About a millisecond of arithmetic, the same for every leaf. */
export function leaf(index: number): number {
  let state = index + 1;
  for (let i = 0; i < 450_000; i++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
  }
  return state;
}

export function sumLeaves(from: number, to: number): number {
  let sum = 0;
  for (let index = from; index < to; index++) sum += leaf(index);
  return sum;
}
