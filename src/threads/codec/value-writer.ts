import { irregularKeys, snapshotIfLong } from "./arrays.ts";
import { ByteWriter } from "./byte-writer.ts";
import { classify } from "./classify.ts";
import { CLONED_ERROR_CLASSES, cloneError, MAX_DEPTH, RECURSION_SPAN, Tag } from "./format.ts";
import { Numbering } from "./numbering.ts";
import { shapeOf } from "./shapes.ts";
import { checkMovable, type Mark, markOn } from "./transfer.ts";
import { DATA_VIEW, kindOfView, tracksLength } from "./views.ts";

/** What a message needs besides its bytes. */
export interface Cargo {
  readonly attachments: object[];
  readonly moved: Set<object>;
  readonly marks: Set<Mark>;
}

type Fields = Record<string, unknown>;

let messageCount = 0;

/** Walks one value at a time, reading each property once. `ValueReader` mirrors it. */
export class ValueWriter extends ByteWriter {
  cargo: Cargo | undefined;
  private readonly numbering = new Numbering();
  private postponed: { container: object; tag: number; depth: number }[] | undefined;
  private message = 0;
  private shapeCount = 0;

  /** With `isList`, `value` is an array that has no holes or named properties, and is not inside itself. */
  write(value: unknown, isList: boolean): void {
    this.length = 0;
    this.shapeCount = 0;
    this.message = ++messageCount;
    if (isList) this.list(value as unknown[]);
    else this.value(value, 0);
    if (this.postponed === undefined) return;
    for (const { container, tag, depth } of this.postponed) this.contents(container, tag, depth);
  }

  /** Lets go of the value. */
  reset(): void {
    this.numbering.clear();
    this.postponed = undefined;
    this.cargo = undefined;
  }

  private list(items: unknown[]): void {
    this.numbering.add(items);
    this.byte(Tag.Array);
    this.count(items.length * 2);
    for (let i = 0; i < items.length; i++) this.value(items[i], 1);
  }

  private value(value: unknown, depth: number): void {
    if (typeof value === "number") this.scalar(value);
    else if (typeof value === "string") this.string(value);
    else if (typeof value === "object" && value !== null) this.object(value, depth + 1);
    else if (typeof value === "bigint") this.bigint(value);
    else if (typeof value === "function") throw cloneError(value.name ? `The function ${value.name}` : "A function");
    else if (typeof value === "symbol") throw cloneError(value.toString());
    else this.scalar(value as boolean | null | undefined);
  }

  private object(value: object, depth: number): void {
    const number = this.numbering.find(value);
    if (number >= 0) {
      this.byte(Tag.Reference);
      this.count(number);
      return;
    }
    this.numbering.add(value);
    const tag = this.isMoved(value) ? Tag.Attachment : classify(value);
    if (tag < Tag.Object || tag > Tag.Set) {
      this.leaf(value, tag);
      return;
    }
    this.byte(tag);
    if (depth % RECURSION_SPAN !== 0) {
      this.contents(value, tag, depth);
      return;
    }
    if (depth > MAX_DEPTH) throw new RangeError(`A value is nested more than ${MAX_DEPTH} levels deep.`);
    this.postponed ??= [];
    this.postponed.push({ container: value, tag, depth });
  }

  private contents(container: object, tag: number, depth: number): void {
    if (tag === Tag.Array) {
      this.elements(container as unknown[], depth);
      return;
    }
    if (tag === Tag.Map) {
      for (const [key, value] of Map.prototype.entries.call(container)) {
        this.value(key, depth);
        this.value(value, depth);
      }
      this.byte(Tag.Absent);
    } else if (tag === Tag.Set) {
      for (const member of Set.prototype.values.call(container)) this.value(member, depth);
      this.byte(Tag.Absent);
    }
    if (tag === Tag.Object) this.record(container as Fields, depth);
    else this.pairs(container as Fields, Object.keys(container), depth);
  }

  private record(record: Fields, depth: number): void {
    const keys = Object.keys(record);
    const shape = shapeOf(keys);
    if (shape === undefined) {
      this.byte(Tag.Pairs);
      this.pairs(record, keys, depth);
      return;
    }
    if (shape.message === this.message) {
      this.byte(Tag.KnownShape);
      this.count(shape.index);
    } else {
      shape.message = this.message;
      shape.index = this.shapeCount++;
      this.byte(Tag.NewShape);
      this.words(shape.words);
    }
    for (let i = 0; i < keys.length; i++) this.property(record, keys[i] as string, depth);
  }

  private pairs(owner: Fields, keys: readonly string[], depth: number): void {
    this.count(keys.length);
    for (const key of keys) {
      this.string(key);
      this.property(owner, key, depth);
    }
  }

  private property(owner: Fields, key: string, depth: number): void {
    const value = owner[key];
    if (value === undefined && !Object.hasOwn(owner, key)) this.byte(Tag.Absent);
    else this.value(value, depth);
  }

  /** Twice the length, plus one if pairs follow in place of elements. */
  private elements(original: unknown[], depth: number): void {
    const snapshot = snapshotIfLong(original);
    const array = snapshot?.copy ?? original;
    const { length } = array;
    const keys = snapshot?.regular ? undefined : irregularKeys(array);
    this.count(length * 2 + (keys === undefined ? 0 : 1));
    if (keys !== undefined) {
      this.pairs(array as unknown as Fields, keys, depth);
      return;
    }
    for (let i = 0; i < length; i++) {
      const value = array[i];
      if (value === undefined && !(i in array)) this.byte(Tag.Absent);
      else this.value(value, depth);
    }
  }

  private leaf(value: object, tag: number): void {
    if (tag === Tag.View) this.view(value as ArrayBufferView);
    else if (tag === Tag.Buffer) this.buffer(value as ArrayBuffer);
    else if (tag === Tag.Attachment) this.attach(value);
    else {
      this.byte(tag);
      for (const part of partsOf(value, tag)) this.value(part, 0);
    }
  }

  private buffer(buffer: ArrayBuffer): void {
    if (buffer.detached) throw cloneError("An ArrayBuffer that has already moved");
    this.byte(buffer.resizable ? Tag.ResizableBuffer : Tag.Buffer);
    this.block(new Uint8Array(buffer));
    if (buffer.resizable) this.count(buffer.maxByteLength);
  }

  private view(view: ArrayBufferView): void {
    const buffer = view.buffer;
    const shared = !(buffer instanceof ArrayBuffer) && classify(buffer) === Tag.Attachment;
    // Only the engine knows whether a view of growable shared memory follows its size.
    if (shared ? (buffer as SharedArrayBuffer).growable : this.isMoved(buffer)) {
      this.attach(view);
      return;
    }
    const { detached, resizable, byteLength } = buffer as ArrayBuffer;
    if (detached) throw cloneError("A view of an ArrayBuffer that has already moved");
    const kind = kindOfView(view);
    const isWhole = !shared && !resizable && kind !== DATA_VIEW && view.byteLength === byteLength;
    if (isWhole && this.numbering.find(buffer) < 0) {
      this.numbering.add(buffer);
      this.byte(Tag.WholeView);
      this.byte(kind);
      this.block(kind === 0 ? (view as Uint8Array) : new Uint8Array(buffer));
      return;
    }
    const tracking = resizable && tracksLength(view);
    this.byte(Tag.View);
    this.byte(kind);
    this.count(view.byteOffset);
    this.count(tracking ? 0 : view.byteLength + 1);
    this.object(buffer, 0);
  }

  private attach(value: object): void {
    this.byte(Tag.Attachment);
    this.count(this.openCargo().attachments.push(value) - 1);
  }

  /** Takes up any `transfer` of `value`, and tells whether `value` itself is on a list. */
  private isMoved(value: object): boolean {
    const mark = markOn(value);
    if (mark === undefined) return false;
    const { marks, moved } = this.openCargo();
    marks.add(mark);
    for (const item of mark.list) {
      checkMovable(item);
      moved.add(item);
    }
    return moved.has(value);
  }

  private openCargo(): Cargo {
    this.cargo ??= { attachments: [], moved: new Set(), marks: new Set() };
    return this.cargo;
  }
}

/** The primitives from which `ValueReader` rebuilds a built-in object. */
function partsOf(value: object, tag: number): unknown[] {
  if (tag === Tag.Date) return [Date.prototype.getTime.call(value)];
  if (tag === Tag.DOMException) return [(value as DOMException).message, (value as DOMException).name];
  // The engine's copy is of the built-in class, with whatever a subclass overrides left behind.
  const copy = structuredClone(value);
  if (tag === Tag.Boxed) return [copy.valueOf()];
  if (tag === Tag.RegExp) return [(copy as RegExp).source, (copy as RegExp).flags];
  const fields = Object.getOwnPropertyNames(copy).flatMap((key) => [key, (copy as Fields)[key]]);
  return [CLONED_ERROR_CLASSES.indexOf(copy.constructor as ErrorConstructor), fields.length / 2, ...fields];
}
