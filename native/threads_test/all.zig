test {
    _ = @import("heap_test.zig");
    _ = @import("deque_test.zig");
    _ = @import("channel_test.zig");
    _ = @import("pool_test.zig");
    _ = @import("fuzz_test.zig");
}
