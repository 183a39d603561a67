const ready_queue = @import("../ready_queue.zig");

/// A slot table with two queues, laid out as src/native/ would. Slots 1 to `task_count` stand for continuations.
pub fn Fixture(comptime Atomics: type, comptime task_count: u32) type {
    return extern struct {
        const Self = @This();

        pub const queues = [2]u32{ task_count + 1, task_count + 1 + ready_queue.slots_per_record };
        pub const slot_count = task_count + 1 + 2 * ready_queue.slots_per_record;

        slots: [slot_count]ready_queue.Slot,

        pub fn init() Self {
            var self: Self = .{ .slots = @splat(.{ .state = 0, .next = 0, .code = 0, .queue = 0 }) };
            self.slots[0].state = ready_queue.magic;
            for (queues) |queue| self.slots[queue].state = ready_queue.queue_tag;
            return self;
        }

        pub fn table(self: *Self) ready_queue.Table(Atomics) {
            return .init(self, @sizeOf(Self));
        }

        pub fn record(self: *Self, queue: u32) *ready_queue.Record {
            return @ptrCast(&self.slots[queue]);
        }

        /// The 32-bit word that a `.notify` result names.
        pub fn word(self: *Self, word_index: u32) *u32 {
            return &@as([*]u32, @ptrCast(self))[word_index];
        }
    };
}
