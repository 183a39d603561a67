//! The ready queue under every interleaving, at tiny sizes. Thread 0 is the owner in each scenario.

const std = @import("std");
const explorer = @import("testing/explorer.zig");
const ready_queue = @import("ready_queue.zig");
const Faulty = @import("testing/queue_faults.zig").Faulty;
const Fixture = @import("testing/queue_fixture.zig").Fixture;

/// What the scenarios share: a table, and the JavaScript halves of waking and sleeping.
fn Loop(comptime Atomics: type) type {
    return struct {
        const Self = @This();
        const Memory = Fixture(Atomics, 4);
        const queues = Memory.queues;

        memory: Memory align(16) = .init(),

        fn wake(self: *Self, slot: u32, generation: i32, code: i32) !bool {
            const result = try self.memory.table().wake(slot, generation, code);
            if (result == .notify) explorer.notify(self.memory.word(result.notify));
            return result != .lost;
        }

        fn sleep(self: *Self, queue: u32) !void {
            if (!try self.memory.table().announceSleep(queue)) return;
            explorer.wait(&self.memory.record(queue).inbox, ready_queue.none);
            try self.memory.table().endSleep(queue);
        }

        /// Sleeps until a slot arrives.
        fn take(self: *Self, queue: u32) !u32 {
            while (true) {
                const slot = try self.memory.table().pop(queue);
                if (slot != ready_queue.none) return slot;
                try self.sleep(queue);
            }
        }

        fn codeOf(self: *Self, slot: u32) i32 {
            return Atomics.load(i32, &self.memory.slots[slot].code, .monotonic);
        }
    };
}

/// Each thread enqueues the slots of its row, the owner by `push` and the others by `wake`. The owner then takes them
/// all, sleeping when it finds none. A slot must not overtake one whose enqueueing had ended when its own began.
fn Delivery(comptime Atomics: type, comptime rows: []const []const u32) type {
    return struct {
        const Self = @This();
        const queue = Loop(Atomics).queues[0];
        pub const thread_count = rows.len;

        loop: Loop(Atomics) = .{},
        // Sets of slots, as bits.
        enqueued: u32 = 0,
        received: u32 = 0,
        enqueued_before: [5]u32 = @splat(0),

        fn init() !Self {
            var self: Self = .{};
            for (rows[1..]) |row| for (row) |slot| {
                _ = try self.loop.memory.table().arm(queue, slot);
            };
            return self;
        }

        pub fn run(self: *Self, thread: usize) !void {
            for (rows[thread]) |slot| {
                self.enqueued_before[slot] = self.enqueued;
                if (thread == 0) {
                    try self.loop.memory.table().push(queue, slot);
                } else if (!try self.loop.wake(slot, 1, @intCast(slot))) return error.WakeRefused;
                self.enqueued |= bit(slot);
            }
            if (thread == 0) for (rows) |row| for (row) |_| try self.receive(try self.loop.take(queue));
        }

        fn receive(self: *Self, slot: u32) !void {
            const pushed_by_owner = std.mem.findScalar(u32, rows[0], slot) != null;
            if (!pushed_by_owner and self.loop.codeOf(slot) != slot) return error.WrongCode;
            if (self.received & bit(slot) != 0) return error.Doubled;
            if (self.enqueued_before[slot] & ~self.received != 0) return error.Reordered;
            self.received |= bit(slot);
        }

        pub fn check(self: *Self, ending: explorer.Ending) !void {
            for (1..thread_count) |thread| if (ending.blocked.isSet(thread)) return error.WakerHeldUp;
            if (self.enqueued & ~self.received != 0) return error.LostWakeup;
            // Q6: the owner's next look finds what a stopped waker pushed without notifying, and the queue still works.
            const table = self.loop.memory.table();
            if (try table.hasReady(queue)) try self.receive(try table.pop(queue));
            if (try table.hasReady(queue)) return error.Doubled;
            const reused = @ctz(self.received);
            _ = try table.wake(reused, try table.arm(queue, reused), 0);
            if (try table.pop(queue) != reused) return error.Unusable;
        }

        fn bit(slot: u32) u32 {
            return @as(u32, 1) << @intCast(slot);
        }
    };
}

/// Two wakers hold the same waker, and the owner cancels.
fn WakeAgainstCancel(comptime Atomics: type) type {
    return struct {
        const Self = @This();
        const queue = Loop(Atomics).queues[0];
        pub const thread_count = 3;

        loop: Loop(Atomics) = .{},
        won: [thread_count]bool = @splat(false),
        received_code: i32 = 0,

        fn init() !Self {
            var self: Self = .{};
            _ = try self.loop.memory.table().arm(queue, 1);
            return self;
        }

        pub fn run(self: *Self, thread: usize) !void {
            const table = self.loop.memory.table();
            const won = if (thread == 0) try table.disarm(1) else try self.loop.wake(1, 1, @intCast(thread));
            self.won[thread] = won;
            if (won and std.mem.countScalar(bool, &self.won, true) > 1) return error.TwoWinners;
            if (thread == 0 and !won) self.received_code = self.loop.codeOf(try self.loop.take(queue));
        }

        pub fn check(self: *Self, _: explorer.Ending) !void {
            if (!self.won[@intCast(self.received_code)]) return error.WrongCode;
            if (try self.loop.memory.table().hasReady(queue)) return error.Doubled;
        }
    };
}

/// The owner ends a wait on slot 1, by cancelling it or taking its wake, and arms the slot again. Thread 1 holds the
/// first waker and thread 2 is handed the second. Thread 3, if present, wakes slot 2: when both waits use one queue,
/// it can read slot 1 as the inbox's top in its first life and swap on it in its second.
fn Reuse(comptime Atomics: type, comptime second_queue_number: usize, comptime with_bystander: bool) type {
    return struct {
        const Self = @This();
        const queues = Loop(Atomics).queues;
        pub const thread_count = if (with_bystander) 4 else 3;

        loop: Loop(Atomics) = .{},
        second_generation: u32 = 0,
        cancelled: bool = false,
        first_wake_won: bool = false,
        bystander_arrivals: u8 = 0,

        fn init() !Self {
            var self: Self = .{};
            for ([_]u32{ 1, 2 }) |slot| _ = try self.loop.memory.table().arm(queues[0], slot);
            return self;
        }

        pub fn run(self: *Self, thread: usize) !void {
            switch (thread) {
                0 => {
                    const table = self.loop.memory.table();
                    const cancelled = try table.disarm(1);
                    self.cancelled = cancelled;
                    if (!cancelled) try self.expectWake(queues[0], 1);
                    const generation = try table.arm(queues[second_queue_number], 1);
                    explorer.Atomics.store(u32, &self.second_generation, @intCast(generation), .release);
                    try self.expectWake(queues[second_queue_number], 2);
                },
                1 => self.first_wake_won = try self.loop.wake(1, 1, 1),
                2 => {
                    explorer.waitWhile(&self.second_generation, 0);
                    const generation = explorer.Atomics.load(u32, &self.second_generation, .acquire);
                    if (!try self.loop.wake(1, @intCast(generation), 2)) return error.StaleWakerWon;
                },
                else => _ = try self.loop.wake(2, 1, 3),
            }
        }

        fn expectWake(self: *Self, queue: u32, code: i32) !void {
            while (try self.loop.take(queue) == 2) self.bystander_arrivals += 1;
            if (self.loop.codeOf(1) != code) return error.StaleWakerWon;
        }

        pub fn check(self: *Self, _: explorer.Ending) !void {
            if (self.cancelled == self.first_wake_won) return error.StaleWakerWon;
            const table = self.loop.memory.table();
            if (try table.pop(queues[0]) == 2) self.bystander_arrivals += 1;
            if (self.bystander_arrivals != @intFromBool(with_bystander)) return error.LostOrDoubled;
            for (queues) |queue| if (try table.hasReady(queue)) return error.Doubled;
        }
    };
}

/// The announcement and the second look alone, for a sleep that does not compare the inbox again.
fn Handshake(comptime Atomics: type) type {
    return struct {
        const Self = @This();
        const queue = Loop(Atomics).queues[0];
        pub const thread_count = 2;

        loop: Loop(Atomics) = .{},
        sleeps: bool = false,
        notifies: bool = false,

        fn init() !Self {
            var self: Self = .{};
            _ = try self.loop.memory.table().arm(queue, 1);
            return self;
        }

        pub fn run(self: *Self, thread: usize) !void {
            const table = self.loop.memory.table();
            switch (thread) {
                0 => self.sleeps = try table.announceSleep(queue),
                else => self.notifies = try table.wake(1, 1, 0) == .notify,
            }
        }

        pub fn check(self: *Self, _: explorer.Ending) !void {
            if (self.sleeps and !self.notifies) return error.LostWakeup;
        }
    };
}

fn explore(comptime Scenario: type, options: explorer.Options) !void {
    var scenario: Scenario = try .init();
    _ = try explorer.explore(&scenario, options);
}

fn expectCaught(expected: anyerror, comptime Scenario: type, options: explorer.Options) !void {
    var quiet = options;
    quiet.print_failure = false;
    const result = explore(Scenario, quiet);
    if (result == error.SkipZigTest) return result;
    try std.testing.expectError(expected, result);
}

const Sound = explorer.Atomics;
const one_waker: []const []const u32 = &.{ &.{}, &.{1} };
const two_wakers: []const []const u32 = &.{ &.{}, &.{1}, &.{2} };
const stop_either: explorer.Options = .{ .stoppable = &.{ 1, 2 }, .may_block = true };

test "queue Q5 explored: no wakeup is lost in the sleep handshake, even with store buffers" {
    try explore(Delivery(Sound, two_wakers), .{ .store_buffers = true });
}

test "queue Q2 explored: local pushes and remote wakes arrive once, in order" {
    try explore(Delivery(Sound, &.{ &.{4}, &.{ 1, 2 }, &.{3} }), .{});
}

test "queue Q1, Q6 explored: a waker stopped at any step holds up nobody" {
    try explore(Delivery(Sound, &.{ &.{3}, &.{1}, &.{2} }), stop_either);
}

test "queue Q3 explored: exactly one of two wakes and a cancellation wins" {
    try explore(WakeAgainstCancel(Sound), .{ .store_buffers = true });
}

test "queue Q3 explored: a stale waker cannot touch a slot that was reused for another queue" {
    try explore(Reuse(Sound, 1, false), .{ .store_buffers = true });
}

test "queue Q2, Q3 explored: a push survives the reuse of the slot that it read as the top" {
    try explore(Reuse(Sound, 0, true), .{});
}

test "queue Q5 explored: an owner that is cleared to sleep is always notified" {
    try explore(Handshake(Sound), .{ .store_buffers = true });
}

test "queue Q5 seeded faults: a broken handshake is caught" {
    try expectCaught(error.LostWakeup, Handshake(Faulty(.no_second_look)), .{});
    try expectCaught(error.LostWakeup, Handshake(Faulty(.weak_announcement)), .{ .store_buffers = true });
    try expectCaught(error.Deadlock, Delivery(Faulty(.no_notification), one_waker), .{});
}

test "queue Q2 seeded faults: a push or a take that is not atomic is caught" {
    try expectCaught(error.Corrupt, Delivery(Faulty(.split_push), two_wakers), .{ .may_block = true });
    try expectCaught(error.LostWakeup, Delivery(Faulty(.split_take), two_wakers), .{ .may_block = true });
}

test "queue Q3 seeded faults: a second winner and a repeated generation are caught" {
    try expectCaught(error.TwoWinners, WakeAgainstCancel(Faulty(.split_claim)), .{});
    try expectCaught(error.TwoWinners, WakeAgainstCancel(Faulty(.split_cancel)), .{});
    try expectCaught(error.StaleWakerWon, Reuse(Faulty(.generation_reset), 1, false), .{});
}

test "queue Q1 seeded faults: a lock passes until its holder stops" {
    try explore(Delivery(Faulty(.locked_push), two_wakers), .{});
    try expectCaught(error.WakerHeldUp, Delivery(Faulty(.locked_push), two_wakers), stop_either);
}
