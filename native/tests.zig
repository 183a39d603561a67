//! The root of `zig build test`.

test {
    _ = @import("testing/explorer_test.zig");
    _ = @import("ready_queue_test.zig");
    _ = @import("ready_queue_fuzz_test.zig");
    _ = @import("ready_queue_explore_test.zig");
    _ = @import("threads_test/all.zig");
}
