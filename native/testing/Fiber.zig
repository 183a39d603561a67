//! A function on a stack of its own. Copying this struct and `liveStack` back rewinds it to an earlier pause.

const std = @import("std");
const builtin = @import("builtin");
const Context = std.Io.fiber.Context;
const Fiber = @This();

const stack_size = 256 * 1024;
/// A function may keep data this far below the stack pointer.
const red_zone_size = 128;

stack: []u8,
context: Context,
caller: Context = undefined,

/// `entry` starts at the first `advance`.
pub fn init(allocator: std.mem.Allocator, entry: *const fn () callconv(.c) noreturn) !Fiber {
    const stack = try allocator.alignedAlloc(u8, .@"16", stack_size);
    @memset(stack, 0);
    const top = @intFromPtr(stack.ptr) + stack.len;
    return .{
        .stack = stack,
        .context = switch (builtin.cpu.arch) {
            // As if a call had pushed its return address.
            .x86_64 => .{ .rsp = top - 8, .rbp = 0, .rip = @intFromPtr(entry) },
            else => .{ .sp = top, .fp = 0, .pc = @intFromPtr(entry) },
        },
    };
}

/// Runs the fiber until its next `pause`.
pub fn advance(fiber: *Fiber) void {
    switchContext(&fiber.caller, &fiber.context);
}

/// From inside the fiber: returns from `advance`.
pub fn pause(fiber: *Fiber) void {
    switchContext(&fiber.context, &fiber.caller);
}

/// The part of the stack that a paused fiber still needs.
pub fn liveStack(fiber: *const Fiber) []u8 {
    const pointer = if (builtin.cpu.arch == .x86_64) fiber.context.rsp else fiber.context.sp;
    return fiber.stack[pointer - red_zone_size - @intFromPtr(fiber.stack.ptr) ..];
}

noinline fn switchContext(old: *Context, new: *Context) void {
    _ = std.Io.fiber.contextSwitch(&.{ .old = old, .new = new });
}
