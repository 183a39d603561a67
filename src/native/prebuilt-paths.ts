/// <reference path="./prebuilt.d.ts" />
// Static imports, so that the bundler copies the libraries and `bun build --compile` embeds them.
import darwinArm64 from "../../native/prebuilt/darwin-arm64/libbun_cmp.dylib" with { type: "file" };
import darwinX64 from "../../native/prebuilt/darwin-x64/libbun_cmp.dylib" with { type: "file" };
import linuxArm64 from "../../native/prebuilt/linux-arm64/libbun_cmp.so" with { type: "file" };
import linuxX64 from "../../native/prebuilt/linux-x64/libbun_cmp.so" with { type: "file" };
import win32Arm64 from "../../native/prebuilt/win32-arm64/bun_cmp.dll" with { type: "file" };
import win32X64 from "../../native/prebuilt/win32-x64/bun_cmp.dll" with { type: "file" };

/** The shipped libraries, by `${process.platform}-${process.arch}`. */
export const prebuiltPaths: Readonly<Record<string, string>> = {
  "darwin-arm64": darwinArm64,
  "darwin-x64": darwinX64,
  "linux-arm64": linuxArm64,
  "linux-x64": linuxX64,
  "win32-arm64": win32Arm64,
  "win32-x64": win32X64,
};
