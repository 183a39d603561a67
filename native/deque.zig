//! A Chase-Lev work-stealing deque of cell indexes. Its owner pushes and pops at the bottom, and any thread steals
//! from the top. Pop is wait-free. Push and steal are lock-free.
//!
//! The entries lie in a ring of adjacent cells, which the owner replaces with one twice the size when it is full.
//! An old ring is never reused, since a thief may still be reading it. Together they are smaller than the new one.
//!
//! Who may write what:
//!   top                              anyone, by compare-and-swap, and only upward
//!   bottom, top_seen, ring, entries  the owner

const std = @import("std");
const cell_heap = @import("cell_heap.zig");

const Error = cell_heap.Error;
const none = cell_heap.none;
const entries_per_cell = cell_heap.cell_bytes / @sizeOf(u32);

/// The first ring has `1 << first_shift` entries. Zeroed memory is an empty deque.
pub fn Deque(comptime Atomics: type, comptime first_shift: u5) type {
    return extern struct {
        const Self = @This();
        const Heap = cell_heap.Heap(Atomics);

        top: u64,
        thief_padding: [15]u64,
        bottom: u64,
        /// A past value of `top`, which spares the owner the thieves' cache line.
        top_seen: u64,
        /// The ring's first cell, above five bits that hold the logarithm of its size. Zero before the first push.
        ring: u32,
        owner_padding: [27]u32,

        comptime {
            std.debug.assert(@sizeOf(Self) == 2 * cell_heap.cell_bytes);
        }

        /// Owner. Makes room for one `push`, so that the push itself cannot fail for lack of it.
        pub inline fn reserve(self: *Self, heap: Heap) Error!void {
            // Relaxed, here and below, for the words that only the owner writes.
            const ring = Atomics.load(u32, &self.ring, .monotonic);
            const bottom = Atomics.load(u64, &self.bottom, .monotonic);
            if (bottom -% Atomics.load(u64, &self.top_seen, .monotonic) < sizeOf(ring)) return;
            // Acquire, from a thief's swap: it has read its entry before the owner overwrites it.
            const top = Atomics.load(u64, &self.top, .acquire);
            Atomics.store(u64, &self.top_seen, top, .monotonic);
            if (bottom -% top >= sizeOf(ring)) try self.grow(heap, ring, top, bottom);
        }

        /// Owner, after `reserve`.
        pub inline fn push(self: *Self, heap: Heap, item: u32) Error!void {
            const bottom = Atomics.load(u64, &self.bottom, .monotonic);
            Atomics.store(u32, try entry(heap, Atomics.load(u32, &self.ring, .monotonic), bottom), item, .monotonic);
            // Releases the entry and its cell to `steal`. Sequentially consistent for the pool's sleep handshake.
            Atomics.store(u64, &self.bottom, bottom +% 1, .seq_cst);
        }

        /// Owner. The item that `pop` would return, unless a thief gets it first.
        pub fn newest(self: *Self, heap: Heap) Error!u32 {
            if (self.isEmpty()) return none;
            const last = Atomics.load(u64, &self.bottom, .monotonic) -% 1;
            return Atomics.load(u32, try entry(heap, Atomics.load(u32, &self.ring, .monotonic), last), .monotonic);
        }

        /// Owner. The newest item, or `none`.
        pub fn pop(self: *Self, heap: Heap) Error!u32 {
            const item = try self.newest(heap);
            if (item == none) return none;
            const last = Atomics.load(u64, &self.bottom, .monotonic) -% 1;
            // The owner writes `bottom` and reads `top`; a thief reads `top` and then `bottom`. Only sequential
            // consistency rules out that each misses the other, and both take one item.
            Atomics.store(u64, &self.bottom, last, .seq_cst);
            const top = Atomics.load(u64, &self.top, .seq_cst);
            if (isBefore(top, last)) return item;
            const won = top == last and Atomics.compareAndSwap(u64, &self.top, top, top +% 1, .seq_cst, .monotonic) == null;
            Atomics.store(u64, &self.bottom, last +% 1, .seq_cst);
            return if (won) item else none;
        }

        /// Any thread. The oldest item, or `none`. The item's cells lie inside the view.
        pub inline fn steal(self: *Self, heap: Heap) Error!u32 {
            while (true) {
                const top = Atomics.load(u64, &self.top, .seq_cst);
                if (!isBefore(top, Atomics.load(u64, &self.bottom, .seq_cst))) return none;
                // Acquire, from the release in `grow`.
                const ring = Atomics.load(u32, &self.ring, .acquire);
                _ = try heap.checkView();
                const item = Atomics.load(u32, try entry(heap, ring, top), .monotonic);
                if (Atomics.compareAndSwap(u64, &self.top, top, top +% 1, .seq_cst, .monotonic) == null) return item;
            }
        }

        /// Any thread. Sequentially consistent, so that it can be a sleeper's second look (Q5).
        pub inline fn isEmpty(self: *Self) bool {
            const top = Atomics.load(u64, &self.top, .seq_cst);
            return !isBefore(top, Atomics.load(u64, &self.bottom, .seq_cst));
        }

        noinline fn grow(self: *Self, heap: Heap, old: u32, top: u64, bottom: u64) Error!void {
            if (bottom -% top > sizeOf(old) or sizeOf(old) > cell_heap.max_cell_count) return error.Corrupt;
            const shift: u5 = if (old == 0) first_shift else @as(u5, @truncate(old)) + 1;
            const ring = (try heap.takeRun(@max(1, (@as(u32, 1) << shift) / entries_per_cell))) << 5 | shift;
            var position = top;
            while (position != bottom) : (position +%= 1) {
                const item = Atomics.load(u32, try entry(heap, old, position), .monotonic);
                Atomics.store(u32, try entry(heap, ring, position), item, .monotonic);
            }
            Atomics.store(u32, &self.ring, ring, .release);
        }

        inline fn entry(heap: Heap, ring: u32, position: u64) Error!*u32 {
            if (ring == 0) return error.Corrupt;
            const index: u32 = @intCast(position & (sizeOf(ring) - 1));
            const entries: *[entries_per_cell]u32 = @ptrCast(try heap.at((ring >> 5) + index / entries_per_cell));
            return &entries[index % entries_per_cell];
        }

        inline fn sizeOf(ring: u32) u64 {
            return if (ring == 0) 0 else @as(u64, 1) << @as(u5, @truncate(ring));
        }

        /// Positions wrap, so they are compared by their difference.
        inline fn isBefore(a: u64, b: u64) bool {
            return @as(i64, @bitCast(b -% a)) > 0;
        }
    };
}
