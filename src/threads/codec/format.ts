/**
 * The first byte of every encoded value. Counts and lengths after it are LEB128.
 * Both ends run the same version of this code, so the format is private and may change freely.
 */
export const Tag = {
  Undefined: 1,
  Null: 2,
  False: 3,
  True: 4,
  Int32: 5,
  Float64: 6,
  Latin1: 7,
  Utf16: 8,
  BigInt: 9,
  /** Stands for a property that a getter deleted while its object was being read. */
  Absent: 10,
  /** An object met earlier. Objects are numbered in the order that they are first met. */
  Reference: 11,
  /** An index into the objects that travel beside the bytes. */
  Attachment: 12,
  Object: 13,
  Array: 14,
  Map: 15,
  Set: 16,
  Date: 17,
  RegExp: 18,
  Boxed: 19,
  Error: 20,
  DOMException: 21,
  Buffer: 22,
  ResizableBuffer: 23,
  View: 24,
  /** A typed array that spans a buffer not met before: the decoder need not make an ArrayBuffer. */
  WholeView: 25,
  /** Properties as a list of keys followed by the values. */
  NewShape: 26,
  /** The same, with a list of keys that came earlier in this message. */
  KnownShape: 27,
  /** Properties as alternating keys and values. */
  Pairs: 28,
} as const;

/**
 * At each multiple of this depth a container's contents move to the end of the message, so that
 * neither side's native stack grows with the value.
 */
export const RECURSION_SPAN = 128;

/** Far past what `structuredClone` manages. It stops a getter that makes new objects for ever. */
export const MAX_DEPTH = 1_000_000;

/** A view's kind travels as its index here. */
export const VIEW_CLASSES = [
  Uint8Array,
  Float64Array,
  Float32Array,
  Int32Array,
  Uint32Array,
  Int16Array,
  Uint16Array,
  Int8Array,
  Uint8ClampedArray,
  BigInt64Array,
  BigUint64Array,
  Float16Array,
  DataView,
] as const;

/** The error classes that `structuredClone` keeps. */
export const CLONED_ERROR_CLASSES = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** Sets an own property without consulting the prototype, so that a key like `__proto__` stays data. */
export function defineField(target: object, key: string, value: unknown, enumerable = true): void {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

/** The error that `structuredClone` throws, with a message that says what was wrong. */
export function cloneError(what: string): DOMException {
  return new DOMException(`${what} cannot be cloned, so it cannot go to another thread.`, "DataCloneError");
}

/** The error for bytes that no encoder wrote. */
export function corrupt(what: string): Error {
  return new Error(`A message from another thread is corrupt: ${what}. Something wrote over its shared memory.`);
}

/** A real error with this prototype, and with no trace of where it was made. */
export function blankError(prototype: object): Error {
  const error = new Error();
  for (const key of Object.getOwnPropertyNames(error)) Reflect.deleteProperty(error, key);
  return Object.setPrototypeOf(error, prototype);
}
