//! The ready queue against a plain model, at its limits, and on real threads.

const std = @import("std");
const ready_queue = @import("ready_queue.zig");
const Hardware = @import("atomics.zig").Hardware;
const Fixture = @import("testing/queue_fixture.zig").Fixture;
const expect = std.testing.expect;
const expectEqual = std.testing.expectEqual;
const expectError = std.testing.expectError;

const Small = Fixture(Hardware, 12);

const Model = struct {
    slots: [13]struct {
        status: enum { idle, armed, queued } = .idle,
        generation: i32 = 0,
        queue: usize = 0,
        code: i32 = 0,
    } = @splat(.{}),
    lists: [2]std.ArrayList(u32) = @splat(.empty),
    sleeping: [2]bool = @splat(false),

    /// Applies one random operation, legal or not, to both, and compares what they answer.
    fn step(model: *Model, real: *Small, random: std.Random) !void {
        const table = real.table();
        const queue_number = random.uintLessThan(usize, 2);
        const queue = Small.queues[queue_number];
        const list = &model.lists[queue_number];
        const index = random.intRangeAtMost(u32, 1, 12);
        const slot = &model.slots[index];
        switch (random.enumValue(enum { push, pop, arm, disarm, wake, sleep, end_sleep })) {
            .push => {
                if (slot.status != .idle) return expectError(error.SlotBusy, table.push(queue, index));
                try table.push(queue, index);
                slot.status = .queued;
                try list.append(std.testing.allocator, index);
            },
            .pop => {
                if (list.items.len == 0) return expectEqual(ready_queue.none, try table.pop(queue));
                const oldest = list.orderedRemove(0);
                try expectEqual(oldest, try table.pop(queue));
                try expectEqual(model.slots[oldest].code, real.slots[oldest].code);
                model.slots[oldest].status = .idle;
            },
            .arm => {
                if (slot.status != .idle) return expectError(error.SlotBusy, table.arm(queue, index));
                slot.status = .armed;
                slot.generation += 1;
                slot.queue = queue_number;
                try expectEqual(slot.generation, try table.arm(queue, index));
            },
            .disarm => {
                try expectEqual(slot.status == .armed, try table.disarm(index));
                if (slot.status == .armed) slot.status = .idle;
            },
            .wake => {
                const guesses = [_]i32{ slot.generation, slot.generation, slot.generation - 1, -slot.generation };
                const generation = guesses[random.uintLessThan(usize, guesses.len)];
                const code = random.int(i32);
                const result = try table.wake(index, generation, code);
                if (slot.status != .armed or generation != slot.generation) return expect(result == .lost);
                try expect(if (model.sleeping[slot.queue]) result == .notify else result == .delivered);
                const inbox = &real.record(Small.queues[slot.queue]).inbox;
                if (result == .notify) try expectEqual(inbox, real.word(result.notify));
                slot.status = .queued;
                slot.code = code;
                try model.lists[slot.queue].append(std.testing.allocator, index);
            },
            .sleep => if (!model.sleeping[queue_number]) {
                model.sleeping[queue_number] = list.items.len == 0;
                try expectEqual(list.items.len == 0, try table.announceSleep(queue));
            },
            .end_sleep => {
                try table.endSleep(queue);
                model.sleeping[queue_number] = false;
            },
        }
        try expectEqual(list.items.len > 0, try table.spin(queue, random.uintLessThan(u32, 3)));
    }
};

test "queue Q2, Q3, Q5: agrees with a plain model at every step" {
    for (0..200) |seed| {
        errdefer std.debug.print("seed {d}\n", .{seed});
        var prng: std.Random.DefaultPrng = .init(seed);
        var real: Small = .init();
        var model: Model = .{};
        defer for (&model.lists) |*list| list.deinit(std.testing.allocator);
        for (0..2000) |_| try model.step(&real, prng.random());
    }
}

test "queue Q3: generations end at their limit and never wrap" {
    var memory: Small = .init();
    const table = memory.table();
    const queue = Small.queues[0];
    const last = ready_queue.max_generation;
    memory.slots[1].state = -(last - 2);
    try expectEqual(last - 1, try table.arm(queue, 1));
    try expect(try table.disarm(1));
    try expectEqual(last, try table.arm(queue, 1));
    try expect(try table.wake(1, last, 5) == .delivered);
    try expectEqual(1, try table.pop(queue));
    try expectEqual(0, try table.arm(queue, 1));
    for ([_]i32{ 0, 1, last, -last, ready_queue.queue_tag }) |generation| {
        try expect(try table.wake(1, generation, 5) == .lost);
    }
}

test "queue Q4: no part of a record in use can be claimed as a slot" {
    var memory: Small = .init();
    const table = memory.table();
    const queue = Small.queues[0];
    try expect(try table.announceSleep(queue));
    try table.push(queue, 2);
    _ = try table.wake(1, try table.arm(queue, 1), 5);
    const before = memory;
    for (queue..queue + ready_queue.slots_per_record) |index| {
        try expect(try table.wake(@intCast(index), memory.slots[index].state, 5) == .lost);
    }
    try expectError(error.OutOfRange, table.wake(0, ready_queue.magic, 5));
    try expectEqual(before, memory);
}

test "queue Q2: a view too short to reach the queue claims nothing" {
    var memory: Small = .init();
    const generation = try memory.table().arm(Small.queues[1], 1);
    const short: ready_queue.Table(Hardware) = .init(&memory, @sizeOf(Small) - 1);
    try expectError(error.OutOfRange, short.wake(1, generation, 5));
    try expect(try memory.table().wake(1, generation, 5) == .delivered);
}

test "queue Q4: a cycle in the inbox is reported" {
    for ([_]u32{ 1, 2, 3 }) |cycle_start| {
        var memory: Small = .init();
        const table = memory.table();
        for ([_]u32{ 1, 2, 3 }) |slot| _ = try table.wake(slot, try table.arm(Small.queues[0], slot), 0);
        memory.slots[1].next = cycle_start;
        try expectError(error.Corrupt, table.pop(Small.queues[0]));
    }
}

const Stress = struct {
    const waker_count = 4;
    const slot_count = 512;
    const Memory = Fixture(Hardware, slot_count);
    const queue = Memory.queues[0];

    memory: Memory = .init(),
    done: std.atomic.Value(bool) = .init(false),
    wins: std.atomic.Value(u64) = .init(0),

    fn codeOf(slot: u32, generation: i32) i32 {
        return @as(i32, @intCast(slot)) +% generation *% 7919;
    }

    /// Every waker goes for every slot, so that they race each other as well as the owner.
    fn runWaker(self: *Stress) void {
        var wins: u64 = 0;
        while (!self.done.load(.monotonic)) {
            const wins_before = wins;
            for (1..slot_count + 1) |index| {
                const slot: u32 = @intCast(index);
                const generation = Hardware.load(i32, &self.memory.slots[slot].state, .monotonic);
                const result = self.memory.table().wake(slot, generation, codeOf(slot, generation)) catch unreachable;
                if (result != .lost) wins += 1;
            }
            if (wins == wins_before) std.Thread.yield() catch {};
        }
        _ = self.wins.fetchAdd(wins, .monotonic);
    }

    /// Re-arms each slot that arrives, cancels some, and returns how many arrived.
    fn runOwner(self: *Stress, wake_count: u64) !u64 {
        const table = self.memory.table();
        var prng: std.Random.DefaultPrng = .init(1);
        var generations: [slot_count + 1]i32 = undefined;
        for (1..slot_count + 1) |slot| generations[slot] = try table.arm(queue, @intCast(slot));
        var armed_count: u32 = slot_count;
        var received: u64 = 0;
        var idle_since = std.Io.Timestamp.now(std.testing.io, .awake);
        while (armed_count > 0) {
            const slot = try table.pop(queue);
            if (slot == ready_queue.none) {
                if (idle_since.untilNow(std.testing.io, .awake).toSeconds() > 60) return error.LostWake;
                std.Thread.yield() catch {};
                continue;
            }
            try expectEqual(codeOf(slot, generations[slot]), self.memory.slots[slot].code);
            received += 1;
            if (received % slot_count == 0) idle_since = .now(std.testing.io, .awake);
            if (received < wake_count) generations[slot] = try table.arm(queue, slot) else armed_count -= 1;
            const victim = prng.random().intRangeAtMost(u32, 1, slot_count);
            if (try table.disarm(victim)) generations[victim] = try table.arm(queue, victim);
        }
        return received;
    }
};

test "queue Q1 to Q3: four threads race the owner's cancellations for a million wakes" {
    var stress: Stress = .{};
    var threads: [Stress.waker_count]std.Thread = undefined;
    for (&threads) |*thread| thread.* = try std.Thread.spawn(.{}, Stress.runWaker, .{&stress});
    const received = stress.runOwner(1_000_000);
    stress.done.store(true, .monotonic);
    for (threads) |thread| thread.join();
    try expectEqual(stress.wins.load(.monotonic), try received);
    try expectEqual(ready_queue.none, try stress.memory.table().pop(Stress.queue));
}
