import { cloneError, VIEW_CLASSES } from "./format.ts";

/** The kind of a DataView. */
export const DATA_VIEW = VIEW_CLASSES.length - 1;

const typedArrayPrototype: object = Object.getPrototypeOf(Uint8Array.prototype);
const VIEW_NAMES: readonly string[] = VIEW_CLASSES.map((viewClass) => viewClass.name);

/** The index of a view's built-in class in `VIEW_CLASSES`, whatever subclass it has. */
export function kindOfView(view: ArrayBufferView): number {
  if (view instanceof Uint8Array) return 0;
  const name: string | undefined = Reflect.get(typedArrayPrototype, Symbol.toStringTag, view);
  return name === undefined ? DATA_VIEW : VIEW_NAMES.indexOf(name);
}

/** Makes a view. With no `byteLength` it follows the size of its buffer. */
export function makeView(
  kind: number,
  buffer: ArrayBufferLike,
  byteOffset: number,
  byteLength?: number,
): ArrayBufferView {
  const viewClass = VIEW_CLASSES[kind] as Uint8ArrayConstructor;
  if (byteLength === undefined) return new viewClass(buffer, byteOffset);
  return new viewClass(buffer, byteOffset, kind === DATA_VIEW ? byteLength : byteLength / viewClass.BYTES_PER_ELEMENT);
}

/** Whether a view of a resizable buffer follows its size. No property tells, so this resizes a copy. */
export function tracksLength(view: ArrayBufferView): boolean {
  if (!inBounds(view)) throw cloneError("A view that lies outside its buffer");
  const { byteLength, byteOffset } = view;
  if (view.buffer.byteLength - byteOffset - byteLength >= 8) return false;
  const copy = structuredClone(view);
  const buffer = copy.buffer as ArrayBuffer;
  if (byteLength > 0) {
    buffer.resize(byteOffset);
    return inBounds(copy);
  }
  buffer.resize(Math.min(buffer.maxByteLength, byteOffset + 8));
  return copy.byteLength > 0;
}

function inBounds(view: ArrayBufferView): boolean {
  try {
    if (view instanceof DataView) return view.byteLength >= 0;
    Uint8Array.prototype.at.call(view, 0);
    return true;
  } catch {
    return false;
  }
}
