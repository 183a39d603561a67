const std = @import("std");
const builtin = @import("builtin");

/// The committed libraries are compared byte for byte, so exactly one compiler may build them.
const zig_version = "0.17.1";

comptime {
    if (!std.mem.eql(u8, builtin.zig_version_string, zig_version)) {
        @compileError("bun-cmp is built with Zig " ++ zig_version ++ ", not " ++ builtin.zig_version_string ++
            ". `bun run build:native` fetches the right one.");
    }
}

/// Each folder is named `${process.platform}-${process.arch}`. No target names a libc, and each has a baseline CPU.
const platforms = [_]struct { folder: []const u8, triple: []const u8, file: []const u8 }{
    .{ .folder = "linux-x64", .triple = "x86_64-linux-none", .file = "libbun_cmp.so" },
    .{ .folder = "linux-arm64", .triple = "aarch64-linux-none", .file = "libbun_cmp.so" },
    .{ .folder = "darwin-x64", .triple = "x86_64-macos.13.0", .file = "libbun_cmp.dylib" },
    .{ .folder = "darwin-arm64", .triple = "aarch64-macos.13.0", .file = "libbun_cmp.dylib" },
    .{ .folder = "win32-x64", .triple = "x86_64-windows-gnu", .file = "bun_cmp.dll" },
    .{ .folder = "win32-arm64", .triple = "aarch64-windows-gnu", .file = "bun_cmp.dll" },
};

pub fn build(b: *std.Build) !void {
    for (platforms) |platform| {
        const query = try std.Target.Query.parse(.{ .arch_os_abi = platform.triple, .cpu_features = "baseline" });
        const library = b.addLibrary(.{
            .name = "bun_cmp",
            .linkage = .dynamic,
            .root_module = b.createModule(.{
                .root_source_file = b.path("native/exports.zig"),
                .target = b.resolveTargetQuery(query),
                // A safety panic would end Bun, so the code checks its input itself and returns errors.
                .optimize = .fast,
                .strip = true,
                .link_libc = false,
            }),
        });
        const path = b.fmt("{s}/{s}", .{ platform.folder, platform.file });
        b.getInstallStep().dependOn(&b.addInstallFile(library.getEmittedBin(), path).step);
    }

    const optimize = b.option(std.lang.Optimize, "optimize", "How to compile the tests (default: safe)");
    const tests = b.addTest(.{
        .filters = b.option([]const []const u8, "filter", "Run only the tests whose names contain this") orelse &.{},
        .root_module = b.createModule(.{
            .root_source_file = b.path("native/tests.zig"),
            .target = b.graph.host,
            .optimize = optimize orelse .safe,
        }),
    });
    b.step("test", "Run the Zig tests").dependOn(&b.addRunArtifact(tests).step);
}
