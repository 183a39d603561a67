//! The root of `zig build test`.

test {
    _ = @import("ready_queue_exports.zig");
}
