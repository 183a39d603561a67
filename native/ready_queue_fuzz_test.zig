//! Every exported queue function on corrupt memory with wild arguments: it must return, and stay inside its view.
//! Tests are built with safety checks, so an overflow or a bad cast fails them too.

const std = @import("std");
const builtin = @import("builtin");
const exports = @import("ready_queue_exports.zig");
const ready_queue = @import("ready_queue.zig");
const Memory = @import("testing/queue_fixture.zig").Fixture(@import("atomics.zig").Hardware, 7);

/// Mostly values that mean something to the queue, since random bits would fail the first check.
fn wildWord(random: std.Random) u32 {
    const last = ready_queue.max_generation;
    const edges = [_]i32{ -1, -2, last, -last, ready_queue.queue_tag, ready_queue.magic, 1 << 24, 1 << 28 };
    return switch (random.uintLessThan(u8, 10)) {
        0...3 => random.uintLessThan(u32, 8),
        4, 5 => random.uintLessThan(u32, Memory.slot_count + 20),
        6 => Memory.queues[random.uintLessThan(usize, 2)],
        7, 8 => @bitCast(edges[random.uintLessThan(usize, edges.len)]),
        else => random.int(u32),
    };
}

fn callOne(view: []u8, random: std.Random) i32 {
    const length: u32 = @intCast(view.len);
    const real_queue = Memory.queues[random.uintLessThan(usize, 2)];
    const queue = if (random.uintLessThan(u8, 4) == 0) wildWord(random) else real_queue;
    const slot = wildWord(random);
    return switch (random.uintLessThan(u8, 10)) {
        0 => exports.queue_push(view.ptr, length, queue, slot),
        1, 2 => exports.queue_pop(view.ptr, length, queue),
        3 => exports.queue_spin(view.ptr, length, queue, random.uintLessThan(u32, 3)),
        4 => exports.queue_arm(view.ptr, length, queue, slot),
        5 => exports.queue_disarm(view.ptr, length, slot),
        6, 7 => exports.queue_wake(view.ptr, length, slot, @bitCast(wildWord(random)), random.int(i32)),
        8 => exports.queue_announce_sleep(view.ptr, length, queue),
        else => exports.queue_end_sleep(view.ptr, length, queue),
    };
}

test "queue Q4: corrupt bytes and wild indexes give error codes, never a crash or a stray access" {
    if (builtin.os.tag == .windows) return error.SkipZigTest;
    // One usable page between two that trap, so that even a stray read ends the test.
    const page_size = std.heap.pageSize();
    const pages = try std.posix.mmap(null, 3 * page_size, .{}, .{ .TYPE = .PRIVATE, .ANONYMOUS = true }, -1, 0);
    defer std.posix.munmap(pages);
    const page = try std.posix.mmap(
        @alignCast(pages.ptr + page_size),
        page_size,
        .{ .READ = true, .WRITE = true },
        .{ .TYPE = .PRIVATE, .ANONYMOUS = true, .FIXED = true },
        -1,
        0,
    );

    var result_seen: [5]bool = @splat(false);
    for (0..20_000) |seed| {
        errdefer std.debug.print("seed {d}\n", .{seed});
        var prng: std.Random.DefaultPrng = .init(seed);
        const random = prng.random();
        const word_count = if (random.boolean()) @sizeOf(Memory) / 4 else random.uintAtMost(usize, @sizeOf(Memory) / 4);
        const view = if (random.boolean()) page[0 .. word_count * 4] else page[page.len - word_count * 4 ..];
        @memcpy(view, std.mem.asBytes(&Memory.init())[0..view.len]);
        const words = std.mem.bytesAsSlice(u32, view);
        for (0..200) |_| {
            if (words.len > 0 and random.uintLessThan(u8, 4) == 0) {
                words[random.uintLessThan(usize, words.len)] = wildWord(random);
            }
            const result = callOne(view, random);
            try std.testing.expect(result >= -3);
            result_seen[@intCast(@min(result, 1) + 3)] = true;
        }
    }
    // Each error code and both kinds of success, or the input was too tame or too wild to show anything.
    try std.testing.expectEqual(@as([5]bool, @splat(true)), result_seen);
}
