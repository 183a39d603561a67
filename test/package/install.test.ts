// The package as a user gets it, outside the checkout. The program is examples/standalone/, which has a Worker.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import manifest from "../../package.json";
import { runBun, runCommand } from "../support/run-bun.ts";

const TIMEOUT_MS = 120_000;
const ANSWER = "The Worker answered 42\n";
const root = join(import.meta.dir, "..", "..");
const example = join(root, "examples", "standalone");
let scratch: string;
let tarball: string;

beforeAll(async () => {
  scratch = realpathSync(mkdtempSync(join(tmpdir(), "bun-cmp-package-")));
  tarball = join(scratch, "bun-cmp.tgz");
  await runBun(["pm", "pack", "--filename", tarball], root);
}, TIMEOUT_MS);
afterAll(() => rmSync(scratch, { recursive: true, force: true }), TIMEOUT_MS);

/** With a cache of its own, so that no earlier version of the package can stand in for this one. */
function packageManager(args: string[], cwd: string) {
  return runBun(args, cwd, { BUN_INSTALL_CACHE_DIR: join(scratch, "cache") });
}

async function createProject(name: string, dependency: string) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), JSON.stringify({ name, type: "module" }));
  for (const file of ["main.ts", "worker.ts"]) cpSync(join(example, file), join(project, file));
  await packageManager(["add", dependency], project);
  return project;
}

function copyCheckout(name: string) {
  const checkout = join(scratch, name);
  for (const path of ["package.json", ".gitignore", ".gitattributes", "src", "native"]) {
    cpSync(join(root, path), join(checkout, path), { recursive: true });
  }
  return checkout;
}

test("it has no dependency and no install script", () => {
  expect(Object.keys(manifest).filter((key) => /dependencies$/i.test(key))).toEqual(["devDependencies"]);
  expect(Object.keys(manifest.scripts).filter((name) => /install$|^prepare$/.test(name))).toEqual([]);
});

test(
  "the tarball runs, and holds the six libraries, the licence and no tests",
  async () => {
    const project = await createProject("from-tarball", tarball);
    expect(await runBun(["main.ts"], project)).toBe(ANSWER);
    const installed = join(project, "node_modules", "bun-cmp");
    expect([...new Bun.Glob("native/**").scanSync(installed)]).toHaveLength(6);
    expect(readdirSync(installed)).toContain("LICENSE");
    expect(readdirSync(installed)).not.toContain("test");
  },
  TIMEOUT_MS,
);

test(
  "a git URL runs",
  async () => {
    const repository = copyCheckout("repository");
    const git = (...args: string[]) =>
      runCommand(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], repository);
    await git("init");
    await git("add", ".");
    await git("commit", "--no-gpg-sign", "--no-verify", "--message=Package");
    const project = await createProject("from-git", `git+${pathToFileURL(repository)}`);
    expect(await runBun(["main.ts"], project)).toBe(ANSWER);
  },
  TIMEOUT_MS,
);

test(
  "examples/standalone runs on its path dependency",
  async () => {
    const checkout = copyCheckout("checkout");
    // Bun would ask the registry about these, though it installs none of them.
    writeFileSync(join(checkout, "package.json"), JSON.stringify({ ...manifest, devDependencies: {} }));
    const project = join(checkout, "examples", "standalone");
    for (const file of ["package.json", "bunfig.toml", "main.ts", "worker.ts"]) {
      cpSync(join(example, file), join(project, file));
    }
    await packageManager(["install", "--offline"], project);
    expect(await runBun(["run", "start"], project)).toBe(ANSWER);
  },
  TIMEOUT_MS,
);

test(
  "a compiled and minified executable runs with its sources removed",
  async () => {
    const project = await createProject("compiled", tarball);
    const executable = join(scratch, "program.exe");
    await runBun(["build", "--compile", "--minify", "main.ts", "worker.ts", "--outfile", executable], project);
    rmSync(project, { recursive: true });
    expect(await runCommand([executable], scratch)).toBe(ANSWER);
  },
  TIMEOUT_MS,
);

test(
  "a bundle finds its library after being moved, from another working directory",
  async () => {
    const project = await createProject("bundled", tarball);
    const program = `import { run, yieldNow } from "bun-cmp"; await run(yieldNow()); console.log("hopped");`;
    writeFileSync(join(project, "hop.ts"), program);
    await runBun(["build", "--target=bun", "--minify", "hop.ts", "--outdir", "dist"], project);
    renameSync(join(project, "dist"), join(scratch, "deployed"));
    rmSync(project, { recursive: true });
    expect(await runBun([join("deployed", "hop.js")], scratch)).toBe("hopped\n");
  },
  TIMEOUT_MS,
);

/** What `bun init` writes in Bun 1.5.0. */
const initCompilerOptions = {
  lib: ["ESNext"],
  target: "ESNext",
  module: "Preserve",
  moduleDetection: "force",
  jsx: "react-jsx",
  allowJs: true,
  types: ["bun"],
  moduleResolution: "bundler",
  allowImportingTsExtensions: true,
  verbatimModuleSyntax: true,
  noEmit: true,
  strict: true,
  skipLibCheck: true,
  noFallthroughCasesInSwitch: true,
  noUncheckedIndexedAccess: true,
  noImplicitOverride: true,
};

test(
  "every entry point type-checks under the tsconfig of `bun init`",
  async () => {
    const project = await createProject("typed", tarball);
    const imports = Object.keys(manifest.exports).map(
      (path, i) => `export * as entry${i} from "bun-cmp${path.slice(1)}";`,
    );
    await Bun.write(join(project, "entries.ts"), imports.join("\n"));
    await Bun.write(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions: initCompilerOptions }));
    // @types/bun is this one line, pointing at bun-types.
    await Bun.write(
      join(project, "node_modules", "@types", "bun", "index.d.ts"),
      `/// <reference path="${join(root, "node_modules", "bun-types", "index.d.ts").replaceAll("\\", "/")}" />`,
    );
    const files = await runBun(["run", "tsc", "--project", project, "--listFiles"], root);
    expect(files).toContain("node_modules/bun-cmp/src/native/library.ts");
    await runBun(["entries.ts"], project);
  },
  TIMEOUT_MS,
);
