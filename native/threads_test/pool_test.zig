const std = @import("std");
const explorer = @import("../testing/explorer.zig");
const layout = @import("../pool_layout.zig");
const pool_jobs = @import("../pool_jobs.zig");
const pool_seats = @import("../pool_seats.zig");
const support = @import("support.zig");
const testing = std.testing;

const Listener = support.Listener;
const form_value = 1;

fn Rig(comptime Atomics: type, comptime seat_count: u32, comptime heap_cells: u32) type {
    return struct {
        const Jobs = pool_jobs.Jobs(Atomics);
        const Seats = pool_seats.Seats(Atomics);
        const cells = 4 + 4 * seat_count + heap_cells;
        memory: support.Memory(cells) = .{},
        listener: Listener = .{},

        fn sit(self: *@This(), desk: *layout.Desk, seat: usize) Seats {
            desk.* = std.mem.zeroes(layout.Desk);
            desk.seat_count = seat_count;
            desk.seat = @intCast(seat);
            desk.form = form_value;
            return Seats.init(&self.memory, cells, self.listener.table(Atomics), desk) catch unreachable;
        }
    };
}

test "P4 pool: a Worker takes its own newest job, then another's oldest, then the owner's oldest" {
    const Pool = Rig(support.Hardware, 3, 32);
    var rig: Pool = .{};
    var desks: [3]layout.Desk = undefined;
    var seats: [3]Pool.Seats = undefined;
    for (&seats, &desks, 0..) |*seat, *desk, index| {
        seat.* = rig.sit(desk, index);
        // Serials wrap.
        seat.own.serial = std.math.maxInt(u31) - 1;
        for (0..2) |job| _ = try Pool.Jobs.submit(seat.*, &.{@intCast(10 * index + job)});
    }
    var byte: [1]u8 = undefined;
    for ([_]u8{ 21, 20, 10, 11, 0, 1 }) |expected| {
        try testing.expectEqual(.job, try Pool.Jobs.poll(seats[2], true, &byte));
        try testing.expectEqual(expected, byte[0]);
    }
    try testing.expectEqual(.nothing, try Pool.Jobs.poll(seats[2], true, &byte));
    try testing.expectEqual(2, seats[2].own.counters[@backingInt(layout.Counter.stolen)]);
}

test "P6 pool: under random submits, cancels and deaths, each job settles once and every cell comes back" {
    const Pool = Rig(support.Hardware, 4, 4096);
    const Record = struct { submitter: u32, cell: u32, serial: u32, runner: u32 = 0, is_wanted: bool = true, has_run: bool = false };
    for (0..30) |seed| {
        errdefer std.debug.print("seed {d}\n", .{seed});
        var rig: Pool = .{};
        var desks: [4]layout.Desk = undefined;
        var seats: [4]Pool.Seats = undefined;
        for (&seats, &desks, 0..) |*seat, *desk, index| seat.* = rig.sit(desk, index);
        var jobs: std.ArrayList(Record) = .empty;
        defer jobs.deinit(testing.allocator);
        var prng: std.Random.DefaultPrng = .init(seed);
        const random = prng.random();
        var written: [300]u8 = undefined;
        var read: [300]u8 = undefined;
        // The later steps only poll and finish, which drains the pool.
        for (0..8000) |step| {
            const index = random.uintLessThan(u32, 4);
            const seat = seats[index];
            const desk = seat.desk;
            switch (random.uintLessThan(u32, if (step < 1500) 40 else 28)) {
                0...19 => switch (try Pool.Jobs.poll(seat, index != 0, &read)) {
                    .job => {
                        const job = &jobs.items[desk.ticket];
                        try testing.expect(job.is_wanted and !job.has_run);
                        try testing.expectEqualSlices(u8, support.fill(written[0 .. desk.ticket % 300], desk.ticket), read[0..desk.length]);
                        job.runner = index;
                        job.has_run = true;
                    },
                    .result => {
                        const job = &jobs.items[desk.ticket];
                        try testing.expect(job.is_wanted and job.has_run and job.runner == 0 and job.submitter == index);
                        const length = if (desk.form == layout.form_crashed) 0 else desk.ticket * 7 % 300;
                        try testing.expectEqualSlices(u8, support.fill(written[0..length], 1), read[0..desk.length]);
                        job.is_wanted = false;
                    },
                    else => {},
                },
                20...27 => for (jobs.items, 0..) |*job, ticket| {
                    if (index == 0 or job.runner != index) continue;
                    desk.form = form_value;
                    try Pool.Jobs.finish(seat, job.cell, support.fill(written[0 .. ticket * 7 % 300], 1));
                    job.runner = 0;
                    break;
                },
                28...36 => {
                    desk.ticket = @intCast(jobs.items.len);
                    _ = try Pool.Jobs.submit(seat, support.fill(written[0 .. desk.ticket % 300], desk.ticket));
                    try jobs.append(testing.allocator, .{ .submitter = index, .cell = desk.cell, .serial = desk.serial });
                },
                37, 38 => if (jobs.items.len > 0) {
                    const job = &jobs.items[jobs.items.len - 1 - random.uintLessThan(usize, @min(jobs.items.len, 8))];
                    if (!job.is_wanted) continue;
                    const expected: pool_jobs.Cancelled = if (!job.has_run) .dropped else if (job.runner != 0) .running else .done;
                    try testing.expectEqual(expected, try Pool.Jobs.cancel(seats[job.submitter], job.cell, job.serial));
                    job.is_wanted = job.has_run;
                },
                else => if (index != 0) {
                    try testing.expect(try seats[0].shut(index));
                    var cell = try Pool.Jobs.sweep(seats[0], index, 0);
                    while (cell != 0) : (cell = try Pool.Jobs.sweep(seats[0], index, cell)) {
                        try testing.expect(try Pool.Jobs.isCancelled(seats[0], cell));
                    }
                    try seats[0].reopen(index, desk.epoch + 1);
                    try testing.expectError(error.Dismissed, seat.enter());
                    desk.epoch += 1;
                    for (jobs.items) |*job| {
                        if (job.submitter == index) job.is_wanted = false;
                        if (job.runner == index) job.runner = 0;
                    }
                },
            }
        }
        for (jobs.items) |job| try testing.expect(!job.is_wanted);
        var ring_cells: u32 = 0;
        for (seats) |seat| ring_cells += (@as(u32, 2) << @as(u5, @truncate(seat.own.deque.ring))) / 32 - 1;
        try testing.expectEqual(ring_cells, support.heldCells(seats[0].heap));
        Pool.Jobs.total(seats[0]);
        const submitted, const dropped, const taken, const finished, _ = desks[0].totals;
        try testing.expect(submitted == dropped + taken and taken == finished);
    }
}

const Rival = enum { cancel, doom, kill };

/// A Worker takes and finishes the one job, while the owner cancels it, dooms it, or shuts the Worker out.
fn Duel(comptime fault: support.Fault, comptime rival: Rival) type {
    return struct {
        const Pool = Rig(support.Seeded(fault), 2, 4);
        rig: Pool = .{},
        cell: u32 = 0,
        has_run: bool = false,
        has_finished: bool = false,
        is_dropped: bool = false,
        is_doomed: bool = false,
        pub const thread_count = 2;

        fn init(self: *@This()) !void {
            var desk: layout.Desk = undefined;
            _ = try Pool.Jobs.submit(self.rig.sit(&desk, 0), "x");
            self.cell = desk.cell;
        }

        fn work(self: *@This(), seats: Pool.Seats) !void {
            var byte: [1]u8 = undefined;
            for (0..2) |call| {
                try seats.enter();
                defer seats.leave();
                if (call == 0) {
                    self.has_run = try Pool.Jobs.poll(seats, true, &byte) == .job;
                } else if (self.has_run) {
                    try Pool.Jobs.finish(seats, self.cell, "y");
                    self.has_finished = true;
                }
            }
        }

        pub fn run(self: *@This(), thread: usize) !void {
            var desk: layout.Desk = undefined;
            const seats = self.rig.sit(&desk, thread);
            if (thread == 1) return self.work(seats) catch |err| if (err != error.Dismissed) err;
            if (rival == .cancel) self.is_dropped = try Pool.Jobs.cancel(seats, self.cell, 1) == .dropped;
            if (rival == .doom) self.is_doomed = try Pool.Jobs.doom(seats, self.cell, 0, 1) != null;
            if (rival != .kill and !self.is_doomed) return;
            while (!try seats.shut(1)) explorer.waitWhile(&seats.all[1].gate, layout.gate_shut | layout.gate_busy);
            _ = try Pool.Jobs.sweep(seats, 1, 0);
            try seats.reopen(1, 1);
        }

        pub fn check(self: *@This(), _: explorer.Ending) !void {
            if (self.is_dropped and self.has_run) return error.DroppedAndRun;
            if (self.is_doomed and self.has_finished) return error.LateKill;
            var desk: layout.Desk = undefined;
            var byte: [1]u8 = undefined;
            const seats = self.rig.sit(&desk, 0);
            if (self.has_run) {
                if (try Pool.Jobs.poll(seats, false, &byte) != .result) return error.Lost;
                if ((desk.form == form_value) != self.has_finished) return error.WrongOutcome;
            }
            if (try Pool.Jobs.poll(seats, false, &byte) != .nothing) return error.SettledTwice;
            const is_queued = !self.has_run and !self.is_dropped;
            if (seats.own.deque.isEmpty() == is_queued) return error.Lost;
            if (support.heldCells(seats.heap) != 1 + @as(u32, @intFromBool(is_queued))) return error.Leaked;
        }
    };
}

test "P5 pool: explored, a job settles once whichever of take, finish, cancel and kill comes first" {
    inline for (.{ Rival.cancel, Rival.doom, Rival.kill }) |rival| {
        var sound: Duel(.none, rival) = .{};
        try sound.init();
        _ = try explorer.explore(&sound, .{});
        var faulty: Duel(.split_swap, rival) = .{};
        try faulty.init();
        try support.expectCaught(&faulty, .{});
    }
}

/// The owner submits a job and sleeps until its result, while the Worker goes to sleep for want of work.
fn Handshake(comptime fault: support.Fault, comptime look: enum { twice, owner_once, worker_once }) type {
    return struct {
        const Atomics = support.Seeded(fault);
        const Pool = Rig(Atomics, 2, 4);
        rig: Pool = .{},
        pub const thread_count = 2;

        pub fn run(self: *@This(), thread: usize) !void {
            var desk: layout.Desk = undefined;
            const seats = self.rig.sit(&desk, thread);
            const bell = &seats.all[1].bell;
            if (thread == 1) {
                while (try Pool.Jobs.poll(seats, true, &.{}) != .job) {
                    if (seats.announceSleep(.idle)) explorer.wait(bell, @backingInt(layout.Bell.idle)) else if (look == .worker_once) explorer.wait(bell, 0);
                }
                return Pool.Jobs.finish(seats, desk.cell, "");
            }
            _ = try Pool.Jobs.submit(seats, "");
            if (desk.notify_count > 0) explorer.notify(bell);
            const generation = try seats.owner_table.arm(Listener.queue, Listener.slot);
            if (seats.listen(Listener.slot, @intCast(generation)) or look == .owner_once) try self.rig.listener.awaitWake(Atomics);
            if (try Pool.Jobs.poll(seats, false, &.{}) != .result) return error.WokenForNothing;
        }

        pub fn check(self: *@This(), _: explorer.Ending) !void {
            var desk: layout.Desk = undefined;
            if (self.rig.sit(&desk, 0).header.hungry != 0) return error.Miscounted;
        }
    };
}

test "Q5 pool: explored, neither a Worker nor the owner sleeps through its wakeup" {
    var sound: Handshake(.none, .twice) = .{};
    _ = try explorer.explore(&sound, .{ .store_buffers = true });
    inline for (.{ Handshake(.none, .owner_once), Handshake(.none, .worker_once), Handshake(.weak_store, .twice) }) |Scenario| {
        var faulty: Scenario = .{};
        try support.expectCaught(&faulty, .{ .store_buffers = true });
    }
}
