//! The seam between the shared structures and the processor. Each structure takes a type like `Hardware` as a
//! comptime parameter and touches shared words only through it, so that tests can put a scheduler in its place.
//!
//! Even words with a single writer go through it: another thread can overwrite any byte of a SharedArrayBuffer,
//! and an atomic load cannot be repeated by the compiler after its value has been checked.

const std = @import("std");

pub const Order = std.lang.AtomicOrder;

/// The processor's own operations.
pub const Hardware = struct {
    pub inline fn load(comptime T: type, word: *const T, comptime order: Order) T {
        return @atomicLoad(T, word, order);
    }

    pub inline fn store(comptime T: type, word: *T, value: T, comptime order: Order) void {
        @atomicStore(T, word, value, order);
    }

    /// Returns the old value.
    pub inline fn swap(comptime T: type, word: *T, value: T, comptime order: Order) T {
        return @atomicRmw(T, word, .Xchg, value, order);
    }

    /// Wraps on overflow, and returns the old value.
    pub inline fn fetchAdd(comptime T: type, word: *T, amount: T, comptime order: Order) T {
        return @atomicRmw(T, word, .Add, amount, order);
    }

    /// Returns null on success, or else the value it found. It never fails spuriously.
    pub inline fn compareAndSwap(
        comptime T: type,
        word: *T,
        expected: T,
        value: T,
        comptime success: Order,
        comptime failure: Order,
    ) ?T {
        return @cmpxchgStrong(T, word, expected, value, success, failure);
    }

    /// Tells the processor that this thread is spinning.
    pub inline fn pause() void {
        std.atomic.spinLoopHint();
    }
};
