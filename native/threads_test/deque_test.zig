const std = @import("std");
const cell_heap = @import("../cell_heap.zig");
const deque = @import("../deque.zig");
const explorer = @import("../testing/explorer.zig");
const support = @import("support.zig");
const testing = std.testing;

const Heap = cell_heap.Heap(support.Hardware);
const Deque = deque.Deque(support.Hardware, 1);

fn startingAt(comptime Type: type, position: u64) Type {
    var result = std.mem.zeroes(Type);
    result.top = position;
    result.top_seen = position;
    result.bottom = position;
    return result;
}

fn push(target: anytype, heap: anytype, item: u32) !void {
    try target.reserve(heap);
    try target.push(heap, item);
}

test "deque: matches a plain list through growth, and positions that wrap" {
    for (0..20) |seed| {
        errdefer std.debug.print("seed {d}\n", .{seed});
        var memory: support.Memory(256) = .{};
        const heap = try Heap.init(&memory, 256, 0);
        var real = startingAt(Deque, std.math.maxInt(u64) - seed * 10);
        var model: std.ArrayList(u32) = .empty;
        defer model.deinit(testing.allocator);
        var prng: std.Random.DefaultPrng = .init(seed);
        for (1..3000) |item| {
            switch (prng.random().uintLessThan(u32, if (item < 1500) 5 else 3)) {
                0 => try testing.expectEqual(model.pop() orelse 0, try real.pop(heap)),
                1 => try testing.expectEqual(if (model.items.len > 0) model.orderedRemove(0) else 0, try real.steal(heap)),
                else => {
                    try push(&real, heap, @intCast(item));
                    try model.append(testing.allocator, @intCast(item));
                },
            }
            try testing.expectEqual(model.items.len == 0, real.isEmpty());
        }
    }
}

test "deque: with real thieves, each item is taken once" {
    const item_count = 300_000;
    const Shared = struct {
        memory: support.Memory(1 << 16) = .{},
        real: Deque = startingAt(Deque, std.math.maxInt(u64) - 1000),
        times_taken: [item_count + 1]u32 = @splat(0),
        is_over: bool = false,

        fn note(self: *@This(), item: u32) void {
            _ = @atomicRmw(u32, &self.times_taken[item], .Add, 1, .monotonic);
        }

        fn steal(self: *@This(), heap: Heap) void {
            while (!@atomicLoad(bool, &self.is_over, .acquire) or !self.real.isEmpty()) {
                const item = self.real.steal(heap) catch @panic("steal failed");
                if (item == 0) support.yield() else self.note(item);
            }
        }
    };
    const shared = try testing.allocator.create(Shared);
    defer testing.allocator.destroy(shared);
    @memset(std.mem.asBytes(shared), 0);
    shared.real = startingAt(Deque, std.math.maxInt(u64) - 1000);
    const heap = try Heap.init(&shared.memory, 1 << 16, 0);
    var thieves: [3]std.Thread = undefined;
    for (&thieves) |*thief| thief.* = try .spawn(.{}, Shared.steal, .{ shared, heap });
    for (1..item_count + 1) |item| {
        try push(&shared.real, heap, @intCast(item));
        if (item % 3 == 0) for (0..2) |_| shared.note(try shared.real.pop(heap));
    }
    @atomicStore(bool, &shared.is_over, true, .release);
    for (thieves) |thief| thief.join();
    try testing.expect(std.mem.allEqual(u32, shared.times_taken[1..], 1));
}

/// The owner starts with two items in a ring of two. It may push a third, which grows the ring, and then pops.
fn Contest(comptime fault: support.Fault, comptime steals: []const u32, comptime grows: bool) type {
    return struct {
        const Explored = deque.Deque(support.Seeded(fault), 1);
        memory: support.Memory(6) = .{},
        real: Explored = startingAt(Explored, std.math.maxInt(u64)),
        times_taken: [4]u32 = @splat(0),
        pub const thread_count = 1 + steals.len;

        fn heap(self: *@This()) !cell_heap.Heap(support.Seeded(fault)) {
            return .init(&self.memory, 6, 0);
        }

        fn init() !@This() {
            var self: @This() = .{};
            for (1..3) |item| try push(&self.real, try self.heap(), @intCast(item));
            return self;
        }

        pub fn run(self: *@This(), thread: usize) !void {
            if (thread == 0 and grows) try push(&self.real, try self.heap(), 3);
            for (0..if (thread == 0) 2 else steals[thread - 1]) |_| {
                const item = if (thread == 0) try self.real.pop(try self.heap()) else try self.real.steal(try self.heap());
                self.times_taken[item] += 1;
            }
        }

        pub fn check(self: *@This(), ending: explorer.Ending) !void {
            while (!self.real.isEmpty()) self.times_taken[try self.real.steal(try self.heap())] += 1;
            for (self.times_taken[1..if (grows) 4 else 3]) |times| {
                if (times > 1) return error.TakenTwice;
                if (times == 0 and !ending.stopped.isSet(0)) return error.Lost;
            }
        }
    };
}

test "deque: explored, each item is taken once, whoever stops at whatever step" {
    var two_thieves = try Contest(.none, &.{ 1, 1 }, false).init();
    _ = try explorer.explore(&two_thieves, .{ .stoppable = &.{ 0, 1 } });
    var growing = try Contest(.none, &.{2}, true).init();
    _ = try explorer.explore(&growing, .{ .stoppable = &.{ 0, 1 }, .store_buffers = true });
}

test "deque: the explorer catches a split swap, and a pop whose store lingers" {
    var split = try Contest(.split_swap, &.{ 1, 1 }, false).init();
    try support.expectCaught(&split, .{});
    var weak = try Contest(.weak_store, &.{2}, false).init();
    try support.expectCaught(&weak, .{ .store_buffers = true });
}
