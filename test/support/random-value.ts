import { seededRandom } from "../../src/testing/random.ts";

/** Makes values that `structuredClone` accepts. The same seed gives the same value. */
export function randomValue(seed: number): unknown {
  return new ValueMaker(seed).value(4);
}

/** Values of 64 MiB, made one at a time. */
export const hugeValues: Record<string, () => unknown> = {
  "a typed array": () => new Uint32Array(16 << 20).map((_, i) => i * 2654435761),
  "a narrow string": () => "0123456789abcdef".repeat(4 << 20),
  "a wide string in a record": () => ({ before: 1, text: "wide \ud800 ☃".repeat(4 << 20), after: [2n] }),
};

const NUMBERS = [0, -0, 1, -1, NaN, Infinity, -Infinity, 2 ** 31, 2 ** 31 - 1, -(2 ** 31), 2 ** 53, 5e-324, 0.1];
const BIGINTS = [0n, 1n, -1n, 2n ** 63n, -(2n ** 64n), 7n ** 200n];
const ALPHABETS = ["abcXYZ 019", "aé\xff\x80\0", "a☃Ā\ufeff\uffff", "a\ud800\udc00\udbff\udfff"];
const LENGTHS = [0, 1, 2, 3, 5, 7, 8, 9, 23, 24, 25, 32, 33, 127, 128, 300];
const KEYS = ["a", "b", "id", "name", "", "__proto__", "constructor", "toString", "0", "7", "4294967295", "-1", "é☃"];
const ERRORS = [Error, TypeError, RangeError, SyntaxError, class Custom extends URIError {}];
const VIEWS = [
  Uint8Array,
  Int8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float16Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
  DataView,
];

class Instance {
  get inherited(): number {
    throw new Error("A getter on a prototype is not cloned.");
  }
}

class ValueMaker {
  private readonly random: () => number;
  /** Includes the containers still being filled, so that picking one can make a cycle. */
  private readonly objects: object[] = [];
  private readonly buffers: ArrayBuffer[] = [];

  constructor(seed: number) {
    this.random = seededRandom(seed);
  }

  private below(limit: number): number {
    return Math.floor(this.random() * limit);
  }

  private pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  private keep<T extends object>(object: T): T {
    this.objects.push(object);
    return object;
  }

  value(depth: number): unknown {
    const roll = this.below(depth > 0 ? 20 : 9);
    if (roll < 5) return this.primitive();
    if (roll < 6) return this.objects.length > 0 ? this.pick(this.objects) : null;
    if (roll < 8) return this.keep(this.view());
    if (roll < 9) return this.keep(this.builtIn());
    if (roll < 14) return this.record(depth - 1);
    return roll < 18 ? this.array(depth - 1) : this.collection(depth - 1);
  }

  private primitive(): unknown {
    return this.pick<() => unknown>([
      () => this.pick([undefined, null, true, false]),
      () => this.pick(NUMBERS),
      () => this.below(2 ** 33) - 2 ** 32,
      () => (this.random() - 0.5) * 10 ** this.below(40),
      () => this.pick(BIGINTS),
      () => this.string(),
      () => this.string(),
    ])();
  }

  private string(): string {
    const alphabet = this.pick(ALPHABETS);
    const length = this.pick(LENGTHS);
    // Often only the last character is unusual, which is where a size estimate would go wrong.
    const plain = length > 0 && this.below(3) === 0 ? length - 1 : 0;
    return (
      "x".repeat(plain) + Array.from({ length: length - plain }, () => alphabet[this.below(alphabet.length)]).join("")
    );
  }

  private builtIn(): object {
    return this.pick<() => object>([
      () => new Date(this.pick([0, NaN, -1, 8.64e15, this.below(2e12)])),
      () => this.pick([/(?:)/, /a\/b[\n]/giy, /\p{L}+/dsu]),
      () => Object(this.primitive() ?? 0),
      () => new (this.pick(ERRORS))(this.string(), { cause: 1 }),
      () => new DOMException(this.pick(["", "stopped"]), this.pick(["AbortError", "Other"])),
      () => this.buffer(),
      () => Buffer.from(this.string()),
    ])();
  }

  private buffer(): ArrayBuffer {
    if (this.buffers.length > 0 && this.below(3) === 0) return this.pick(this.buffers);
    const size = this.pick([0, 1, 2, 4, 5, 40]) * 8;
    const buffer = new ArrayBuffer(size, this.below(5) === 0 ? { maxByteLength: size + this.pick([0, 8, 64]) } : {});
    new Uint8Array(buffer).forEach((_, i, bytes) => {
      bytes[i] = this.below(256);
    });
    this.buffers.push(buffer);
    return buffer;
  }

  private view(): object {
    const View = this.pick(VIEWS) as Uint8ArrayConstructor;
    const buffer = this.buffer();
    if (this.below(2) === 0) return new View(buffer);
    const width = View.BYTES_PER_ELEMENT ?? 1;
    const room = buffer.byteLength / width;
    const skipped = this.below(room + 1);
    return new View(buffer, skipped * width, this.pick([undefined, room - skipped, this.below(room - skipped + 1)]));
  }

  private addField(owner: object, key: string, depth: number): void {
    const value = this.value(depth);
    const access = this.below(10) === 0 ? { get: () => value } : { value, writable: true };
    Object.defineProperty(owner, key, { ...access, enumerable: true, configurable: true });
  }

  private record(depth: number): object {
    const record = this.keep(this.pick([{}, {}, {}, Object.create(null), new Instance()]));
    if (this.below(30) === 0) for (let i = 0; i < 70; i++) this.addField(record, `key${i}`, 0);
    const keys = this.pick([KEYS.slice(0, 4), KEYS.slice(0, 8), KEYS, [this.string(), "a"]]);
    for (let left = this.below(6); left > 0; left--) this.addField(record, this.pick(keys), depth);
    return record;
  }

  private array(depth: number): unknown[] {
    const array = this.keep<unknown[]>([]);
    const long = this.below(8) === 0;
    for (let left = long ? 14 + this.below(6) : this.below(5); left > 0; left--)
      array.push(this.value(long ? 0 : depth));
    if (this.below(6) === 0) array[array.length + this.pick([1, 3, 5000, 2 ** 31])] = this.value(depth);
    if (this.below(8) === 0) array.length += 2;
    if (this.below(6) === 0) this.addField(array, this.pick(["name", "-1", "4294967295", "__proto__"]), depth);
    return array;
  }

  private collection(depth: number): object {
    const collection = this.keep(this.below(2) === 0 ? new Map() : new Set());
    for (let left = this.below(4); left > 0; left--) {
      if (collection instanceof Map) collection.set(this.value(depth), this.value(depth));
      else collection.add(this.value(depth));
    }
    if (this.below(6) === 0) this.addField(collection, "name", depth);
    return collection;
  }
}
