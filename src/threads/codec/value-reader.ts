import { ByteReader, NO_BYTES } from "./byte-reader.ts";
import { blankError, CLONED_ERROR_CLASSES, corrupt, defineField, RECURSION_SPAN, Tag, VIEW_CLASSES } from "./format.ts";
import { type ReadShape, readShape } from "./shapes.ts";
import { makeView } from "./views.ts";

type Fields = Record<string, unknown>;

/** What `Tag.Absent` decodes to where it is allowed. */
const ABSENT = Symbol("absent");
/** Numbered in place of the buffer of the view just before it, which is made only if it is asked for. */
const BUFFER_OF_PREVIOUS = Symbol("buffer");
const KEPT_TABLE_SIZE = 1024;
const MAX_ARRAY_LENGTH = 2 ** 32 - 1;

/** Rebuilds what `ValueWriter` wrote. It trusts nothing: every byte it reads is within the message. */
export class ValueReader extends ByteReader {
  private attachments: readonly unknown[] | undefined;
  private objects: unknown[] = [];
  private objectCount = 0;
  private shapes: ReadShape[] = [];
  private shapeCount = 0;
  private postponed: { container: object; tag: number }[] | undefined;

  read(bytes: Uint8Array, offset: number, length: number, attachments: readonly unknown[] | undefined): unknown {
    this.bytes = bytes;
    this.position = offset;
    this.end = offset + length;
    this.attachments = attachments;
    const value = this.value(this.byte(), 0);
    if (this.postponed !== undefined) for (const { container, tag } of this.postponed) this.fill(container, tag, 0);
    if (this.position !== this.end) throw corrupt("bytes are left over");
    return value;
  }

  /** Lets go of the message and the value. */
  reset(): void {
    if (this.objectCount > KEPT_TABLE_SIZE) {
      this.objects = [];
      this.shapes = [];
    } else {
      for (let i = 0; i < this.objectCount; i++) this.objects[i] = undefined;
    }
    this.objectCount = 0;
    this.shapeCount = 0;
    this.bytes = NO_BYTES;
    this.attachments = undefined;
    this.postponed = undefined;
  }

  private value(tag: number, depth: number): unknown {
    if (tag === Tag.Int32) return this.int32();
    return tag < Tag.Absent ? this.primitive(tag) : this.object(tag, depth + 1);
  }

  private valueOrAbsent(depth: number): unknown {
    const tag = this.byte();
    return tag === Tag.Absent ? ABSENT : this.value(tag, depth);
  }

  private primitive(tag: number): unknown {
    if (tag === Tag.Latin1) return this.latin1();
    if (tag === Tag.Float64) return this.float64();
    if (tag === Tag.True) return true;
    if (tag === Tag.False) return false;
    if (tag === Tag.Undefined) return undefined;
    if (tag === Tag.Null) return null;
    if (tag === Tag.Int32) return this.int32();
    if (tag === Tag.Utf16) return this.utf16();
    if (tag === Tag.BigInt) return this.bigint();
    throw corrupt(`tag ${tag} is out of place`);
  }

  private number<T>(object: T): T {
    this.objects[this.objectCount++] = object;
    return object;
  }

  private object(tag: number, depth: number): unknown {
    if (tag < Tag.Object || tag > Tag.Set) return this.leaf(tag);
    if (depth < RECURSION_SPAN) {
      if (tag === Tag.Object) return this.record(undefined, depth);
      if (tag === Tag.Array) return this.elements(this.number([]), depth);
    }
    const container = this.number(emptyContainer(tag));
    if (depth < RECURSION_SPAN) this.fill(container, tag, depth);
    else {
      this.postponed ??= [];
      this.postponed.push({ container, tag });
    }
    return container;
  }

  private fill(container: object, tag: number, depth: number): void {
    if (tag === Tag.Object) this.record(container as Fields, depth);
    else if (tag === Tag.Array) this.elements(container as unknown[], depth);
    else {
      for (let key = this.valueOrAbsent(depth); key !== ABSENT; key = this.valueOrAbsent(depth)) {
        if (container instanceof Map) container.set(key, this.value(this.byte(), depth));
        else (container as Set<unknown>).add(key);
      }
      this.pairs(container, depth);
    }
  }

  /** Fills `postponed` if there is one, and otherwise makes the record. */
  private record(postponed: Fields | undefined, depth: number): object {
    const layout = this.byte();
    if (layout === Tag.Pairs) return this.pairs(postponed ?? this.number({}), depth);
    const { keys, template } = this.shape(layout);
    if (postponed !== undefined) for (const key of keys) defineField(postponed, key, undefined);
    const record: Fields = postponed ?? this.number({ ...template });
    for (let i = 0; i < keys.length; i++) {
      const tag = this.byte();
      if (tag === Tag.Absent) delete record[keys[i] as string];
      else record[keys[i] as string] = this.value(tag, depth);
    }
    return record;
  }

  private shape(layout: number): ReadShape {
    if (layout === Tag.NewShape) {
      const shape = readShape(this);
      this.shapes[this.shapeCount++] = shape;
      return shape;
    }
    const index = this.count();
    if (layout !== Tag.KnownShape || index >= this.shapeCount) throw corrupt("a record has no keys");
    return this.shapes[index] as ReadShape;
  }

  private pairs(owner: object, depth: number): object {
    for (let left = this.count(); left > 0; left--) {
      const key = this.string();
      const value = this.valueOrAbsent(depth);
      if (value === ABSENT) continue;
      if (key in owner) defineField(owner, key, value);
      else (owner as Fields)[key] = value;
    }
    return owner;
  }

  private elements(array: unknown[], depth: number): object {
    const header = this.count();
    if (header > MAX_ARRAY_LENGTH * 2 + 1) throw corrupt("an array is too long");
    if (header % 2 === 1) {
      // Going through the greatest length makes the array sparse, so that holes take no memory.
      if (header > 2 * KEPT_TABLE_SIZE) array.length = MAX_ARRAY_LENGTH;
      array.length = (header - 1) / 2;
      return this.pairs(array, depth);
    }
    // The array grows as elements arrive: a false length costs no memory.
    for (let i = 0; i < header; i += 2) {
      const tag = this.byte();
      if (tag === Tag.Absent) array.length++;
      else array.push(this.value(tag, depth));
    }
    return array;
  }

  private leaf(tag: number): unknown {
    if (tag === Tag.Reference) return this.reference();
    if (tag === Tag.WholeView) return this.wholeView();
    if (tag === Tag.View) return this.view();
    return this.number(this.builtIn(tag));
  }

  private reference(): unknown {
    const number = this.count();
    if (number >= this.objectCount) throw corrupt("a reference points nowhere");
    const object = this.objects[number];
    return object === BUFFER_OF_PREVIOUS ? (this.objects[number - 1] as ArrayBufferView).buffer : object;
  }

  private viewKind(): number {
    const kind = this.byte();
    if (kind >= VIEW_CLASSES.length) throw corrupt("a view is of no known kind");
    return kind;
  }

  private wholeView(): ArrayBufferView {
    const kind = this.viewKind();
    const bytes = this.block();
    const view = this.number(kind === 0 ? bytes : makeView(kind, bytes.buffer, 0));
    this.number(BUFFER_OF_PREVIOUS);
    return view;
  }

  private view(): ArrayBufferView {
    const number = this.objectCount;
    this.number(undefined);
    const kind = this.viewKind();
    const byteOffset = this.count();
    const extent = this.count();
    const tag = this.byte();
    const buffer = tag === Tag.View ? undefined : this.leaf(tag);
    if (!(buffer instanceof ArrayBuffer || buffer instanceof SharedArrayBuffer)) throw corrupt("a view has no buffer");
    const view = makeView(kind, buffer, byteOffset, extent === 0 ? undefined : extent - 1);
    this.objects[number] = view;
    return view;
  }

  private builtIn(tag: number): unknown {
    switch (tag) {
      case Tag.Date:
        return new Date(this.primitive(this.byte()) as number);
      case Tag.Buffer:
        return this.block().buffer;
      case Tag.ResizableBuffer: {
        const bytes = this.block();
        const buffer = new ArrayBuffer(bytes.length, { maxByteLength: this.count() });
        new Uint8Array(buffer).set(bytes);
        return buffer;
      }
      case Tag.RegExp:
        return new RegExp(this.string(), this.string());
      case Tag.Boxed:
        return Object(this.primitive(this.byte()));
      case Tag.DOMException:
        return new DOMException(this.string(), this.string());
      case Tag.Error:
        return this.error();
      case Tag.Attachment: {
        const attachment = this.attachments?.[this.count()];
        if (attachment === undefined) throw corrupt("an attachment is missing");
        return attachment;
      }
      default:
        throw corrupt(`tag ${tag} is out of place`);
    }
  }

  private error(): Error {
    const errorClass = CLONED_ERROR_CLASSES[this.primitive(this.byte()) as number];
    if (errorClass === undefined) throw corrupt("an error is of no known class");
    const error = blankError(errorClass.prototype);
    for (let left = this.primitive(this.byte()) as number; left > 0; left--) {
      defineField(error, this.string(), this.primitive(this.byte()), false);
    }
    return error;
  }
}

function emptyContainer(tag: number): object {
  if (tag === Tag.Object) return {};
  if (tag === Tag.Array) return [];
  return tag === Tag.Map ? new Map() : new Set();
}
