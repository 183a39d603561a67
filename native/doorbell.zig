//! A word in which a channel's receiver or a pool's owner leaves an armed slot of its ready queue, for whoever next
//! has something for it. The listener writes it and then looks for work. A ringer publishes work and then reads it.
//! All four steps are sequentially consistent, so at least one side sees the other (Q5).

const ready_queue = @import("ready_queue.zig");

/// What the caller still has to do after a ring.
pub const Followup = enum(u32) {
    nothing = 0,
    /// The slot lies past the view of the listener's table. Take a new view, and ring again.
    ring_again = 1,
    /// The listener sleeps: notify the 32-bit word of its table that has this index.
    _,
};

pub fn Doorbell(comptime Atomics: type) type {
    return extern struct {
        const Self = @This();

        /// The generation in the high half and the slot in the low, or zero.
        word: u64,

        pub inline fn listen(self: *Self, slot: u32, generation: u32) void {
            Atomics.store(u64, &self.word, @as(u64, generation) << 32 | slot, .seq_cst);
        }

        /// Wakes the slot in the same native call as the work was published, so no kill can part the two (Q6).
        pub inline fn ring(self: *Self, table: ready_queue.Table(Atomics)) Followup {
            const word = Atomics.load(u64, &self.word, .seq_cst);
            return if (word == 0) .nothing else self.wake(table, word);
        }

        fn wake(self: *Self, table: ready_queue.Table(Atomics), word: u64) Followup {
            const generation: i32 = @bitCast(@as(u32, @truncate(word >> 32)));
            const outcome = table.wake(@truncate(word), generation, 0) catch return .ring_again;
            // Relaxed, and last: clearing only spares later ringers a wake that would lose.
            _ = Atomics.compareAndSwap(u64, &self.word, word, 0, .monotonic, .monotonic);
            return switch (outcome) {
                .notify => |word_index| @fromBackingInt(@intCast(word_index)),
                else => .nothing,
            };
        }
    };
}
