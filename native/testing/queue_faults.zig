//! Faults to seed in the ready queue, to show that its exploration can fail. Each one spoils a single atomic
//! operation at the seam, found by its type, ordering and place in the slot, so the queue's source stays as shipped.

const explorer = @import("explorer.zig");
const Order = @import("../atomics.zig").Order;
const Sound = explorer.Atomics;

pub const Fault = enum {
    /// The owner announces its sleep and does not look again.
    no_second_look,
    /// The announcement is only a release store, which a later load can overtake.
    weak_announcement,
    /// A waker never sees `sleeping`.
    no_notification,
    /// A load and a store stand in for the read-modify-write.
    split_claim,
    split_cancel,
    split_push,
    split_take,
    /// A cancelled slot starts again from generation 1.
    generation_reset,
    /// Wakers push under a lock: correct, but not lock-free.
    locked_push,
};

pub fn Faulty(comptime fault: Fault) type {
    return struct {
        pub const pause = Sound.pause;

        pub fn load(comptime T: type, word: *const T, comptime order: Order) T {
            if (order == .seq_cst and fault == .no_second_look and isInbox(word)) return 0;
            if (order == .seq_cst and fault == .no_notification and !isInbox(word)) return 0;
            return Sound.load(T, word, order);
        }

        pub fn store(comptime T: type, word: *T, value: T, comptime order: Order) void {
            Sound.store(T, word, value, if (fault == .weak_announcement and order == .seq_cst) .release else order);
        }

        pub fn swap(comptime T: type, word: *T, value: T, comptime order: Order) T {
            if (fault != .split_take) return Sound.swap(T, word, value, order);
            const old = Sound.load(T, word, .seq_cst);
            Sound.store(T, word, value, .seq_cst);
            return old;
        }

        pub fn compareAndSwap(
            comptime T: type,
            word: *T,
            expected: T,
            value: T,
            comptime success: Order,
            comptime failure: Order,
        ) ?T {
            const is_claim = success == .acquire;
            const is_cancel = success == .monotonic;
            const is_push = success == .seq_cst;
            const is_split = switch (fault) {
                .split_claim => is_claim,
                .split_cancel => is_cancel,
                .split_push => is_push,
                else => false,
            };
            if (is_split) {
                const found = Sound.load(T, word, .seq_cst);
                if (found != expected) return found;
                Sound.store(T, word, value, .seq_cst);
                return null;
            }
            if (fault == .locked_push and is_push and explorer.inThread()) {
                const lock = &@as([*]u32, @ptrCast(word))[2];
                while (Sound.swap(u32, lock, 1, .acquire) == 1) explorer.waitWhile(lock, 1);
                defer Sound.store(u32, lock, 0, .release);
                return Sound.compareAndSwap(T, word, expected, value, success, failure);
            }
            const stored = if (fault == .generation_reset and is_cancel) 0 else value;
            return Sound.compareAndSwap(T, word, expected, stored, success, failure);
        }

        /// The other word that is loaded with `seq_cst` is `sleeping`, which follows it.
        fn isInbox(word: *const anyopaque) bool {
            return @intFromPtr(word) % 16 == 4;
        }
    };
}
