//! Runs a few threads' worth of real code under every interleaving of its atomic operations.
//!
//!     const Counter = struct {
//!         count: u32 = 0,
//!         pub const thread_count = 2;
//!         pub fn run(self: *@This(), _: usize) !void {
//!             _ = explorer.Atomics.fetchAdd(u32, &self.count, 1, .monotonic);
//!         }
//!         pub fn check(self: *@This(), _: explorer.Ending) !void {
//!             if (self.count != 2) return error.LostUpdate;
//!         }
//!     };
//!     var counter: Counter = .{};
//!     _ = try explorer.explore(&counter, .{});
//!
//! Give the structure under test `Atomics` in place of `atomics.Hardware`. Each thread is a fiber that pauses before
//! each operation. The search goes depth first and backtracks by restoring memory, so the scenario must hold all
//! shared state by value. Outside `run` the operations act at once, so set-up and `check` can use them too.
//!
//! A state is visited once. It is known by a 64-bit hash of the scenario's bytes and of all that each thread has
//! read through `Atomics`. So a plain read of shared memory must be passed to `observe` or copied into the scenario.

const std = @import("std");
const builtin = @import("builtin");
const Fiber = @import("Fiber.zig");
const Order = @import("../atomics.zig").Order;
const StoreBuffer = @import("StoreBuffer.zig");

pub const max_threads = 5;
pub const ThreadSet = std.bit_set.Integer(max_threads);

pub const Options = struct {
    /// At any step, any one of these threads may stop for good, as if preempted for ever or killed.
    stoppable: []const usize = &.{},
    /// Also let stores that are weaker than `seq_cst` linger behind the thread's later loads, as x86 does.
    store_buffers: bool = false,
    /// Pass endings with a blocked thread to `check`. Otherwise they are `error.Deadlock`.
    may_block: bool = false,
    /// A longer schedule is `error.Livelock`: some thread spins until another moves.
    max_steps: usize = 1000,
    /// Print the schedule that led to a failure.
    print_failure: bool = true,
};

/// How the threads stand when none can move. Those in neither set have returned.
pub const Ending = struct { stopped: ThreadSet, blocked: ThreadSet };

pub const Report = struct { states: usize = 0, endings: usize = 0 };

/// Returns the first error of `run` or `check`. On success the scenario is as it was.
pub fn explore(scenario: anytype, options: Options) anyerror!Report {
    // Windows ties a thread to the stack that it was given.
    if (builtin.os.tag == .windows) return error.SkipZigTest;
    const Scenario = @TypeOf(scenario.*);
    const erased = struct {
        fn run(pointer: *anyopaque, thread_index: usize) anyerror!void {
            return Scenario.run(@ptrCast(@alignCast(pointer)), thread_index);
        }
        fn check(pointer: *anyopaque, ending: Ending) anyerror!void {
            return Scenario.check(@ptrCast(@alignCast(pointer)), ending);
        }
    };
    var arena: std.heap.ArenaAllocator = .init(std.heap.page_allocator);
    defer arena.deinit();
    var threads: [Scenario.thread_count]Thread = undefined;
    comptime std.debug.assert(threads.len <= max_threads);
    for (&threads) |*thread| thread.* = .{ .fiber = try .init(arena.allocator(), threadMain) };
    search = .{
        .allocator = arena.allocator(),
        .options = options,
        .scenario = std.mem.asBytes(scenario),
        .run = erased.run,
        .check = erased.check,
        .threads = &threads,
    };
    search.visit() catch |err| {
        if (options.print_failure) search.printSchedule(err);
        return err;
    };
    return search.report;
}

/// The replacement for `atomics.Hardware`. Each operation but `pause` is one step.
pub const Atomics = struct {
    pub fn load(comptime T: type, word: *const T, comptime _: Order) T {
        const thread = running orelse return word.*;
        thread.fiber.pause();
        return observed(thread.stores.newest(T, word) orelse word.*);
    }

    pub fn store(comptime T: type, word: *T, value: T, comptime order: Order) void {
        if (running) |thread| if (search.options.store_buffers and order != .seq_cst) {
            thread.fiber.pause();
            return thread.stores.add(T, word, value);
        };
        fencedStep();
        word.* = value;
    }

    pub fn swap(comptime T: type, word: *T, value: T, comptime _: Order) T {
        fencedStep();
        const old = word.*;
        word.* = value;
        return observed(old);
    }

    pub fn fetchAdd(comptime T: type, word: *T, amount: T, comptime _: Order) T {
        fencedStep();
        const old = word.*;
        word.* +%= amount;
        return observed(old);
    }

    pub fn compareAndSwap(comptime T: type, word: *T, expected: T, value: T, comptime _: Order, comptime _: Order) ?T {
        fencedStep();
        if (observed(word.*) != expected) return word.*;
        word.* = value;
        return null;
    }

    pub fn pause() void {}
};

/// An untimed `Atomics.wait`: if the word holds `expected`, blocks until a `notify` of it.
pub fn wait(word: *const u32, expected: u32) void {
    fencedStep();
    if (observed(word.*) == expected) block(.{ .notification = word });
}

/// `Atomics.notify`, of every waiter.
pub fn notify(word: *const u32) void {
    fencedStep();
    for (search.threads) |*thread| {
        if (thread.status == .notification and thread.status.notification == word) thread.status = .runnable;
    }
}

/// Blocks for as long as the word holds `value`. It stands for a spin loop, or for waiting on a message.
pub fn waitWhile(word: *const u32, value: u32) void {
    block(.{ .change = .{ .word = word, .value = value } });
}

/// False in set-up and in `check`, where nothing may block.
pub fn inThread() bool {
    return running != null;
}

/// Makes bytes that the running thread has read without `Atomics` part of its state.
pub fn observe(bytes: []const u8) void {
    const thread = running orelse return;
    thread.history = std.hash.Wyhash.hash(thread.history, bytes);
}

const Thread = struct {
    fiber: Fiber,
    status: Status = .runnable,
    /// Code is deterministic, so this hash of its steps and reads stands for its program counter and variables.
    history: u64 = 0,
    stores: StoreBuffer = .{},

    const Status = union(enum) {
        runnable,
        notification: *const u32,
        change: struct { word: *const u32, value: u32 },
        returned,
        stopped,
        failed: anyerror,
    };

    fn canStep(thread: *const Thread) bool {
        return switch (thread.status) {
            .runnable => true,
            .change => |change| (thread.stores.newest(u32, change.word) orelse change.word.*) != change.value,
            else => false,
        };
    }
};

const Move = struct { kind: enum { step, flush, stop }, thread_index: usize };

// The seam's functions take no context, so the search in progress is a global. Zig runs tests one at a time.
var search: Search = undefined;
var running: ?*Thread = null;

fn threadMain() callconv(.c) noreturn {
    const thread = running.?;
    const result = search.run(search.scenario.ptr, thread - search.threads.ptr);
    block(if (result) .returned else |err| .{ .failed = err });
    unreachable;
}

fn block(status: Thread.Status) void {
    const thread = running.?;
    thread.status = status;
    thread.fiber.pause();
}

fn fencedStep() void {
    const thread = running orelse return;
    thread.fiber.pause();
    thread.stores.flushAll();
}

fn observed(value: anytype) @TypeOf(value) {
    observe(std.mem.asBytes(&value));
    return value;
}

const Search = struct {
    allocator: std.mem.Allocator,
    options: Options,
    scenario: []u8,
    run: *const fn (*anyopaque, usize) anyerror!void,
    check: *const fn (*anyopaque, Ending) anyerror!void,
    threads: []Thread,
    visited: std.AutoHashMapUnmanaged(u64, void) = .empty,
    schedule: std.ArrayList(Move) = .empty,
    snapshots: std.ArrayList(u8) = .empty,
    report: Report = .{},

    fn visit(self: *Search) anyerror!void {
        if ((try self.visited.getOrPut(self.allocator, self.hashState())).found_existing) return;
        if (self.schedule.items.len > self.options.max_steps) return error.Livelock;
        self.report.states += 1;

        var ending: Ending = .{ .stopped = .empty, .blocked = .empty };
        var ended = true;
        for (self.threads, 0..) |*thread, index| {
            if (thread.status == .stopped) ending.stopped.set(index);
            if (thread.status == .notification or thread.status == .change) ending.blocked.set(index);
            if (thread.canStep()) try self.branch(.{ .kind = .step, .thread_index = index });
            if (thread.stores.count > 0) try self.branch(.{ .kind = .flush, .thread_index = index });
            if (thread.canStep() or thread.stores.count > 0) ended = false;
        }
        if (ending.stopped.count() == 0) for (self.options.stoppable) |index| {
            if (self.threads[index].canStep()) try self.branch(.{ .kind = .stop, .thread_index = index });
        };
        if (!ended) return;

        self.report.endings += 1;
        if (ending.blocked.count() > 0 and !self.options.may_block) return error.Deadlock;
        // The caller restores whatever `check` changes.
        try self.check(self.scenario.ptr, ending);
    }

    /// Makes a move, searches all that can follow it, and takes it back.
    fn branch(self: *Search, move: Move) anyerror!void {
        const thread = &self.threads[move.thread_index];
        const saved = [_][]u8{ self.scenario, std.mem.sliceAsBytes(self.threads), thread.fiber.liveStack() };
        const snapshot_start = self.snapshots.items.len;
        for (saved) |bytes| try self.snapshots.appendSlice(self.allocator, bytes);
        try self.schedule.append(self.allocator, move);

        switch (move.kind) {
            .step => {
                thread.status = .runnable;
                running = thread;
                observe("step");
                thread.fiber.advance();
                running = null;
                if (thread.status == .failed) return thread.status.failed;
            },
            .flush => thread.stores.flushOldest(),
            .stop => thread.status = .stopped,
        }
        try self.visit();

        _ = self.schedule.pop();
        var offset = snapshot_start;
        for (saved) |bytes| {
            @memcpy(bytes, self.snapshots.items[offset..][0..bytes.len]);
            offset += bytes.len;
        }
        self.snapshots.shrinkRetainingCapacity(snapshot_start);
    }

    fn hashState(self: *const Search) u64 {
        var hash = std.hash.Wyhash.hash(0, self.scenario);
        for (self.threads) |*thread| {
            // What a finished thread once read can no longer matter, but the stores that it left behind do.
            const finished = (thread.status == .returned or thread.status == .stopped) and thread.stores.count == 0;
            const history = if (finished) 0 else thread.history;
            const words = [_]u64{ history, @backingInt(thread.status), thread.stores.count };
            hash = std.hash.Wyhash.hash(hash, std.mem.asBytes(&words));
        }
        return hash;
    }

    fn printSchedule(self: *const Search, err: anyerror) void {
        std.debug.print("{t} after this schedule:", .{err});
        for (self.schedule.items) |move| switch (move.kind) {
            .step => std.debug.print(" {d}", .{move.thread_index}),
            else => std.debug.print(" {t}({d})", .{ move.kind, move.thread_index }),
        };
        std.debug.print("\n", .{});
    }
};
