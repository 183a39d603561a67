export { decode, decodeParcel } from "./decode.ts";
export { Encoder, type Parcel } from "./encoder.ts";
export { encodeScalar, MAX_SCALAR_BYTES } from "./scalar.ts";
export { type PackedThrown, packThrown, unpackThrown } from "./thrown.ts";
export { hasUnspentMarks, transfer } from "./transfer.ts";
