//! The root of `zig build test`.

test {
    _ = @import("testing/explorer_test.zig");
    _ = @import("threads_test/all.zig");
}
