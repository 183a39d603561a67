const numbers = new WeakMap<object, number>();
let labelled = 0;

/** Such as "Mutex #2", for `dump`. Numbered when first shown, so that it costs nothing until then. */
export function label(kind: string, owner: object): string {
  if (!numbers.has(owner)) numbers.set(owner, ++labelled);
  return `${kind} #${numbers.get(owner)}`;
}
