//! The ready queue's C interface. Each function takes the table's address and its length in bytes, and returns a
//! value that is not negative or one of the codes in `errorCode`.

const ready_queue = @import("ready_queue.zig");

const Table = ready_queue.Table(@import("atomics.zig").Hardware);

pub fn errorCode(err: ready_queue.Error) i32 {
    return switch (err) {
        error.OutOfRange => -1,
        error.Corrupt => -2,
        error.SlotBusy => -3,
    };
}

pub export fn queue_push(memory: *anyopaque, byte_length: u32, queue: u32, slot: u32) i32 {
    Table.init(memory, byte_length).push(queue, slot) catch |err| return errorCode(err);
    return 0;
}

pub export fn queue_pop(memory: *anyopaque, byte_length: u32, queue: u32) i32 {
    return @intCast(Table.init(memory, byte_length).pop(queue) catch |err| return errorCode(err));
}

pub export fn queue_spin(memory: *anyopaque, byte_length: u32, queue: u32, iterations: u32) i32 {
    return @intFromBool(Table.init(memory, byte_length).spin(queue, iterations) catch |err| return errorCode(err));
}

pub export fn queue_arm(memory: *anyopaque, byte_length: u32, queue: u32, slot: u32) i32 {
    return Table.init(memory, byte_length).arm(queue, slot) catch |err| errorCode(err);
}

pub export fn queue_disarm(memory: *anyopaque, byte_length: u32, slot: u32) i32 {
    return @intFromBool(Table.init(memory, byte_length).disarm(slot) catch |err| return errorCode(err));
}

/// 0 if the wake lost, 1 if it was delivered, and otherwise it was delivered and this is the word to notify.
pub export fn queue_wake(memory: *anyopaque, byte_length: u32, slot: u32, generation: i32, code: i32) i32 {
    return switch (Table.init(memory, byte_length).wake(slot, generation, code) catch |err| return errorCode(err)) {
        .lost => 0,
        .delivered => 1,
        .notify => |word_index| @intCast(word_index),
    };
}

pub export fn queue_announce_sleep(memory: *anyopaque, byte_length: u32, queue: u32) i32 {
    return @intFromBool(Table.init(memory, byte_length).announceSleep(queue) catch |err| return errorCode(err));
}

pub export fn queue_end_sleep(memory: *anyopaque, byte_length: u32, queue: u32) i32 {
    Table.init(memory, byte_length).endSleep(queue) catch |err| return errorCode(err);
    return 0;
}
