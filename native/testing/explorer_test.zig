//! The explorer on programs whose outcomes are known.

const std = @import("std");
const explorer = @import("explorer.zig");
const Atomics = explorer.Atomics;
const Order = @import("../atomics.zig").Order;
const expectError = std.testing.expectError;

test "explorer: reaches each interleaving of three threads with two steps, once" {
    const Log = struct {
        length: u32 = 0,
        entries: [6]u32 = @splat(0),
        pub const thread_count = 3;
        pub fn run(self: *@This(), thread: usize) !void {
            for (0..2) |_| self.entries[Atomics.fetchAdd(u32, &self.length, 1, .monotonic)] = @intCast(thread);
        }
        pub fn check(_: *@This(), _: explorer.Ending) !void {}
    };
    var log: Log = .{};
    // 6! / (2! 2! 2!)
    try std.testing.expectEqual(90, (try explorer.explore(&log, .{})).endings);
    try std.testing.expectEqual(0, log.length);
}

/// Each thread raises its flag and reads the other's.
fn Flags(comptime store_order: Order) type {
    return struct {
        flags: [2]u32 = @splat(0),
        seen: [2]u32 = @splat(0),
        pub const thread_count = 2;
        pub fn run(self: *@This(), thread: usize) !void {
            Atomics.store(u32, &self.flags[thread], 1, store_order);
            self.seen[thread] = Atomics.load(u32, &self.flags[1 - thread], .seq_cst);
        }
        pub fn check(self: *@This(), _: explorer.Ending) !void {
            if (self.seen[0] + self.seen[1] == 0) return error.BothMissed;
        }
    };
}

test "explorer: store buffers reorder a release store with a later load, and not a seq_cst one" {
    var weak: Flags(.release) = .{};
    _ = try explorer.explore(&weak, .{});
    try expectError(error.BothMissed, explorer.explore(&weak, .{ .store_buffers = true, .print_failure = false }));
    var strong: Flags(.seq_cst) = .{};
    _ = try explorer.explore(&strong, .{ .store_buffers = true });
}

fn Lock(comptime spins: bool) type {
    return struct {
        held: u32 = 0,
        pub const thread_count = 2;
        pub fn run(self: *@This(), _: usize) !void {
            while (Atomics.swap(u32, &self.held, 1, .acquire) == 1) if (!spins) explorer.waitWhile(&self.held, 1);
            Atomics.store(u32, &self.held, 0, .release);
        }
        pub fn check(_: *@This(), _: explorer.Ending) !void {}
    };
}

test "explorer: a lock works until its holder stops, and spinning on one is a livelock" {
    var lock: Lock(false) = .{};
    _ = try explorer.explore(&lock, .{});
    try expectError(error.Deadlock, explorer.explore(&lock, .{ .stoppable = &.{0}, .print_failure = false }));
    var spin_lock: Lock(true) = .{};
    try expectError(error.Livelock, explorer.explore(&spin_lock, .{ .print_failure = false }));
}
