/** Up to this many objects, a scan is cheaper than a Map. */
const SCAN_LIMIT = 24;

/** Numbers the objects of one message in the order that they are met. */
export class Numbering {
  private readonly first: (object | undefined)[] = new Array(SCAN_LIMIT).fill(undefined);
  private all: Map<object, number> | undefined;
  private size = 0;

  /** The number of `value`, or -1. */
  find(value: object): number {
    if (this.all !== undefined) return this.all.get(value) ?? -1;
    for (let i = 0; i < this.size; i++) if (this.first[i] === value) return i;
    return -1;
  }

  add(value: object): void {
    if (this.size < SCAN_LIMIT) {
      this.first[this.size++] = value;
      return;
    }
    this.all ??= new Map(this.first.map((object, index) => [object as object, index]));
    this.all.set(value, this.size++);
  }

  clear(): void {
    for (let i = Math.min(this.size, SCAN_LIMIT) - 1; i >= 0; i--) this.first[i] = undefined;
    this.all = undefined;
    this.size = 0;
  }
}
