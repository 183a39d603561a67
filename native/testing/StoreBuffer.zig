//! One thread's stores that other threads cannot see yet. They reach memory in order.

const std = @import("std");
const StoreBuffer = @This();

const Store = struct { word: [*]u8, size: u8, bytes: [8]u8 };

stores: [8]Store = undefined,
count: usize = 0,

pub fn add(buffer: *StoreBuffer, comptime T: type, word: *T, value: T) void {
    if (buffer.count == buffer.stores.len) buffer.flushOldest();
    var store: Store = .{ .word = @ptrCast(word), .size = @sizeOf(T), .bytes = @splat(0) };
    store.bytes[0..@sizeOf(T)].* = std.mem.toBytes(value);
    buffer.stores[buffer.count] = store;
    buffer.count += 1;
}

/// What the thread itself reads from a word that it has a store pending for.
pub fn newest(buffer: *const StoreBuffer, comptime T: type, word: *const T) ?T {
    var value: ?T = null;
    for (buffer.stores[0..buffer.count]) |store| {
        if (@intFromPtr(store.word) == @intFromPtr(word)) value = std.mem.bytesToValue(T, store.bytes[0..@sizeOf(T)]);
    }
    return value;
}

pub fn flushOldest(buffer: *StoreBuffer) void {
    const store = buffer.stores[0];
    @memcpy(store.word, store.bytes[0..store.size]);
    buffer.count -= 1;
    std.mem.copyForwards(Store, buffer.stores[0..buffer.count], buffer.stores[1..][0..buffer.count]);
}

pub fn flushAll(buffer: *StoreBuffer) void {
    while (buffer.count > 0) buffer.flushOldest();
}
