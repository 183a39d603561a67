//! The memory behind a channel or a pool: cells of one size, so that whatever one value frees fits the next.
//! A value of any length is a chain of cells. Every operation is lock-free.
//!
//! A cell is untouched (above `used`), free (on the `free` stack), or held by the one thread that took or was
//! handed it. Only the holder writes to it.
//!
//! The buffer grows, so another thread can hand over a cell that lies past this thread's view. Hence the rule for
//! callers: after reading a reference, and before committing to it, call `checkView`. A cell is counted in `used`
//! before anybody can refer to it.

const std = @import("std");

pub const cell_bytes = 128;
pub const data_bytes = 112;
/// 4 GiB of cells, the most that a SharedArrayBuffer holds.
pub const max_cell_count: u32 = 1 << 25;
/// Cell 0 is never handed out.
pub const none: u32 = 0;
/// Bounds the walk that a failed compare-and-swap throws away.
const max_cells_per_pop = 64;

pub const Error = error{
    /// The buffer has grown past the view. Nothing was changed: take a new view and call again.
    StaleView,
    /// No room. Nothing was changed: grow the buffer and call again.
    OutOfCells,
    /// The memory holds something that these functions never write, or an argument is out of range.
    Corrupt,
};

pub const Cell = extern struct {
    /// The holder's. Zero in a free cell and in a chain.
    tag: u64,
    next: u32,
    /// In a chain's first cell, the bytes in the whole chain.
    length: u32,
    data: [data_bytes]u8,
};

pub const Header = extern struct {
    /// The top of the free stack in the low half, and in the high half a count of changes that defeats ABA.
    free: u64,
    free_padding: [15]u64,
    used: u32,
    used_padding: [31]u32,
};

comptime {
    std.debug.assert(@sizeOf(Cell) == cell_bytes);
    std.debug.assert(@sizeOf(Header) == 2 * cell_bytes);
}

pub fn Heap(comptime Atomics: type) type {
    return struct {
        const Self = @This();

        header: *Header,
        cells: [*]Cell,
        /// From the caller's view, never from the memory (Q4).
        cell_count: u32,

        /// The heap that begins at cell `first` of a view of `view_cells` cells, and runs to its end.
        pub inline fn init(memory: *anyopaque, view_cells: u32, first: u32) Error!Self {
            const header_cells = @sizeOf(Header) / cell_bytes;
            if (view_cells > max_cell_count) return error.Corrupt;
            if (@as(u64, first) + header_cells >= view_cells) return error.Corrupt;
            const all: [*]Cell = @ptrCast(@alignCast(memory));
            return .{
                .header = @ptrCast(all + first),
                .cells = all + first + header_cells,
                .cell_count = view_cells - first - header_cells,
            };
        }

        /// Succeeds if every cell that this thread has been told of lies inside the view. Returns the highest one.
        pub inline fn checkView(self: Self) Error!u32 {
            // Relaxed: the acquire that brought the reference also brought the write that counted its cell.
            const used = Atomics.load(u32, &self.header.used, .monotonic);
            return if (used < self.cell_count) used else error.StaleView;
        }

        pub inline fn at(self: Self, index: u32) Error!*Cell {
            if (index == none or index >= self.cell_count) return error.Corrupt;
            return &self.cells[index];
        }

        /// Takes `count` adjacent untouched cells, which are all zero.
        pub fn takeRun(self: Self, count: u32) Error!u32 {
            var used = Atomics.load(u32, &self.header.used, .monotonic);
            while (true) {
                if (used >= self.cell_count) return error.StaleView;
                if (count >= self.cell_count - used) return error.OutOfCells;
                // Relaxed: nobody has written to these cells.
                used = Atomics.compareAndSwap(u32, &self.header.used, used, used + count, .monotonic, .monotonic) orelse
                    return used + 1;
            }
        }

        /// Takes `count` cells, at least one, linked through `next`.
        pub fn takeChain(self: Self, count: u32) Error!u32 {
            var first = none;
            errdefer self.freeChain(first) catch {};
            var missing = count;
            while (missing > 0) {
                const part = try self.popFree(@min(missing, max_cells_per_pop)) orelse try self.linkRun(missing);
                Atomics.store(u32, &part.last.next, first, .monotonic);
                first = part.first;
                missing -= part.count;
            }
            return first;
        }

        /// Copies `bytes` into a new chain.
        pub fn write(self: Self, bytes: []const u8) Error!u32 {
            const first = try self.takeChain(@intCast(@max(1, (bytes.len + data_bytes - 1) / data_bytes)));
            var cell = try self.at(first);
            Atomics.store(u32, &cell.length, @intCast(bytes.len), .monotonic);
            var rest = bytes;
            while (rest.len > data_bytes) : (rest = rest[data_bytes..]) {
                cell.data = rest[0..data_bytes].*;
                cell = try self.at(Atomics.load(u32, &cell.next, .monotonic));
            }
            @memcpy(cell.data[0..rest.len], rest);
            return first;
        }

        pub inline fn lengthOf(self: Self, first: u32) Error!u32 {
            const length = Atomics.load(u32, &(try self.at(first)).length, .monotonic);
            return if (length / data_bytes < self.cell_count) length else error.Corrupt;
        }

        /// Fills `target` from a chain.
        pub fn read(self: Self, first: u32, target: []u8) Error!void {
            var cell = try self.at(first);
            var rest = target;
            while (rest.len > data_bytes) : (rest = rest[data_bytes..]) {
                rest[0..data_bytes].* = cell.data;
                cell = try self.at(Atomics.load(u32, &cell.next, .monotonic));
            }
            @memcpy(rest, cell.data[0..rest.len]);
        }

        pub fn freeChain(self: Self, first: u32) Error!void {
            if (first == none) return;
            var last = try self.at(first);
            for (0..self.cell_count) |_| {
                const next = Atomics.load(u32, &last.next, .monotonic);
                if (next == none) break;
                last = try self.at(next);
            } else return error.Corrupt;

            var top = Atomics.load(u64, &self.header.free, .monotonic);
            while (true) {
                Atomics.store(u32, &last.next, @truncate(top), .monotonic);
                // Release, for the acquires in `popFree`: the next holder's writes come after this one's reads.
                top = Atomics.compareAndSwap(u64, &self.header.free, top, withTop(top, first), .release, .monotonic) orelse
                    return;
            }
        }

        const Part = struct { first: u32, last: *Cell, count: u32 };

        fn linkRun(self: Self, count: u32) Error!Part {
            const first = try self.takeRun(count);
            for (first..first + count - 1) |index| {
                Atomics.store(u32, &self.cells[index].next, @intCast(index + 1), .monotonic);
            }
            return .{ .first = first, .last = &self.cells[first + count - 1], .count = count };
        }

        fn popFree(self: Self, wanted: u32) Error!?Part {
            // Acquire, from the release in `freeChain`, here and when the swap fails.
            var top = Atomics.load(u64, &self.header.free, .acquire);
            while (true) {
                const first: u32 = @truncate(top);
                if (first == none) return null;
                _ = try self.checkView();
                // Another thread may take these cells during the walk. Then the links mean nothing, and the swap fails.
                var part: Part = .{ .first = first, .last = try self.at(first), .count = 1 };
                var rest = Atomics.load(u32, &part.last.next, .monotonic);
                while (part.count < wanted and rest != none and rest < self.cell_count) : (part.count += 1) {
                    part.last = &self.cells[rest];
                    rest = Atomics.load(u32, &part.last.next, .monotonic);
                }
                // Release too, so that the walk's loads cannot see what the cells' next holder writes.
                top = Atomics.compareAndSwap(u64, &self.header.free, top, withTop(top, rest), .acq_rel, .acquire) orelse
                    return part;
            }
        }

        inline fn withTop(old: u64, index: u32) u64 {
            return ((old >> 32) +% 1) << 32 | index;
        }
    };
}
