/** Every library's mix runs each of its kinds this many times at once, in this many passes. */
export const MIX_WIDTH = 100;
export const MIX_PASSES = 40;
