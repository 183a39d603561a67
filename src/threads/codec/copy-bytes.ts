/** Up to this many bytes, a loop is cheaper than a call into the engine. */
const SHORT_COPY = 32;

// It works on any Uint8Array, and unlike `set` it needs no subarray.
const { copy } = Buffer.prototype;

/** Copies `size` bytes of `source`, from `start` on, to `target` at `offset`. */
export function copyBytes(source: Uint8Array, start: number, size: number, target: Uint8Array, offset: number): void {
  if (size > SHORT_COPY) copy.call(source, target, offset, start, start + size);
  else for (let i = 0; i < size; i++) target[offset + i] = source[start + i] as number;
}
