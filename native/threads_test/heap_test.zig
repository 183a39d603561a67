const std = @import("std");
const cell_heap = @import("../cell_heap.zig");
const explorer = @import("../testing/explorer.zig");
const support = @import("support.zig");
const testing = std.testing;

const Heap = cell_heap.Heap(support.Hardware);

test "heap: chains of random lengths keep their bytes, and use no more cells than were ever held at once" {
    var memory: support.Memory(1024) = .{};
    const heap = try Heap.init(&memory, 1024, 0);
    var prng: std.Random.DefaultPrng = .init(1);
    const random = prng.random();
    var chains: [8]struct { first: u32 = 0, length: usize = 0, seed: u64 = 0 } = @splat(.{});
    var written: [10_000]u8 = undefined;
    var read: [10_000]u8 = undefined;
    var peak: u32 = 0;
    for (0..3000) |step| {
        const chain = &chains[random.uintLessThan(usize, chains.len)];
        if (chain.first != 0) {
            try testing.expectEqual(chain.length, try heap.lengthOf(chain.first));
            try heap.read(chain.first, read[0..chain.length]);
            try testing.expectEqualSlices(u8, support.fill(written[0..chain.length], chain.seed), read[0..chain.length]);
            try heap.freeChain(chain.first);
        }
        const length = random.uintAtMost(usize, if (random.boolean()) 225 else written.len);
        chain.* = .{ .first = try heap.write(support.fill(written[0..length], step)), .length = length, .seed = step };
        peak = @max(peak, support.heldCells(heap));
    }
    try testing.expectEqual(peak, heap.header.used);
}

test "heap: a failure takes nothing, and a short view is told so" {
    var memory: support.Memory(16) = .{};
    const short = try Heap.init(&memory, 8, 0);
    try short.freeChain(try short.takeChain(3));
    try testing.expectError(error.OutOfCells, short.takeChain(6));
    try testing.expectEqual(0, support.heldCells(short));
    const whole = try Heap.init(&memory, 16, 0);
    try whole.freeChain(try whole.takeChain(10));
    try testing.expectError(error.StaleView, short.takeChain(1));
    try testing.expectEqual(0, support.heldCells(whole));
}

/// One thread takes a cell while the other takes two and gives the first back: the ABA pattern.
fn Reuse(comptime fault: support.Fault) type {
    return struct {
        memory: support.Memory(8) = .{},
        held: [2]u32 = @splat(0),
        pub const thread_count = 2;

        fn init(self: *@This()) !void {
            // The count of changes wraps during the run.
            (try self.heap()).header.free = @as(u64, std.math.maxInt(u32) - 2) << 32;
            try (try self.heap()).freeChain(try (try self.heap()).takeChain(3));
        }

        fn heap(self: *@This()) !cell_heap.Heap(support.Seeded(fault)) {
            return .init(&self.memory, 8, 0);
        }

        pub fn run(self: *@This(), thread: usize) !void {
            const cells = try self.heap();
            const first = if (thread == 1) try cells.takeChain(1) else 0;
            self.held[thread] = try cells.takeChain(1);
            try cells.freeChain(first);
        }

        pub fn check(self: *@This(), ending: explorer.Ending) !void {
            const next = try (try self.heap()).takeChain(1);
            if (next == self.held[0] or next == self.held[1]) return error.HeldTwice;
            if (ending.stopped.count() > 0) return;
            if (self.held[0] == self.held[1] or support.heldCells(try self.heap()) != 3) return error.HeldTwice;
        }
    };
}

test "heap: explored, no cell has two holders, and a stopped thread holds up nobody" {
    var sound: Reuse(.none) = .{};
    try sound.init();
    _ = try explorer.explore(&sound, .{ .stoppable = &.{ 0, 1 } });
    var faulty: Reuse(.short_compare) = .{};
    try faulty.init();
    try support.expectCaught(&faulty, .{});
}
