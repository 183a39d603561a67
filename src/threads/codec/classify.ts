import * as types from "node:util/types";
import { cloneError, Tag } from "./format.ts";

const describe = Object.prototype.toString;

/** Prototypes whose instances are known to clone as plain objects. */
const ordinaryPrototypes = new WeakSet<object>();

/**
 * The tag under which `value` travels: the same sorting that `structuredClone` does.
 * Throws for an object that cannot be cloned. `Tag.Attachment` means that bytes cannot carry it.
 */
export function classify(value: object): number {
  if (types.isProxy(value)) throw cloneError("A Proxy");
  if (Array.isArray(value)) return Tag.Array;
  const prototype: object | null = Object.getPrototypeOf(value);
  // `arguments` and `Math` have the plain prototype too, but not the plain description.
  if (prototype === Object.prototype && describe.call(value) === "[object Object]") return Tag.Object;
  return ArrayBuffer.isView(value) ? Tag.View : classifyInstance(value, prototype);
}

function classifyInstance(value: object, prototype: object | null): number {
  if (prototype !== null && ordinaryPrototypes.has(prototype)) return Tag.Object;
  if (types.isDate(value)) return Tag.Date;
  if (types.isMap(value)) return Tag.Map;
  if (types.isSet(value)) return Tag.Set;
  if (types.isArrayBuffer(value)) return Tag.Buffer;
  if (types.isSharedArrayBuffer(value)) return Tag.Attachment;
  if (types.isRegExp(value)) return Tag.RegExp;
  if (value instanceof DOMException) return Tag.DOMException;
  if (types.isNativeError(value)) return Tag.Error;
  if (types.isBoxedPrimitive(value) && !types.isSymbolObject(value)) return Tag.Boxed;
  if (prototype === null || prototype === Object.prototype) {
    const builtIn = types.isArgumentsObject(value) || types.isModuleNamespaceObject(value);
    if (!builtIn && !isGlobalNamespace(value)) return Tag.Object;
  } else if (!hasNativeAncestor(prototype)) {
    ordinaryPrototypes.add(prototype);
    return Tag.Object;
  }
  // Host classes name themselves. Those that do not, like EventEmitter, are written in JavaScript.
  return describe.call(value) === "[object Object]" ? Tag.Object : askEngine(value);
}

/** `Math`, `JSON`, `Reflect` and the like, which are described by their global name. */
function isGlobalNamespace(value: object): boolean {
  return value === globalThis || Reflect.get(globalThis, describe.call(value).slice(8, -1)) === value;
}

function hasNativeAncestor(prototype: object): boolean {
  for (let at = prototype; at !== null && at !== Object.prototype; at = Object.getPrototypeOf(at)) {
    const maker: unknown = Object.getOwnPropertyDescriptor(at, "constructor")?.value;
    if (typeof maker === "function") {
      if (/\{\s*\[native code\]\s*\}\s*$/.test(Function.prototype.toString.call(maker))) return true;
    } else if (Object.hasOwn(at, Symbol.toStringTag)) {
      // Iterators and generators have no constructor.
      return true;
    }
  }
  return false;
}

/** Only the engine knows which of its own classes it can clone. */
function askEngine(value: object): number {
  let copy: object;
  try {
    copy = structuredClone(value);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    const name = value.constructor?.name || describe.call(value).slice(8, -1);
    throw cloneError(value instanceof MessagePort ? "A MessagePort without transfer()" : `An instance of ${name}`);
  }
  return Object.getPrototypeOf(copy) === Object.prototype ? Tag.Object : Tag.Attachment;
}
