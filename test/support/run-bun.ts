/** Runs a command to its end and returns its standard output. Throws, with all its output, if it fails or hangs. */
export async function runCommand(command: string[], cwd?: string, env?: Record<string, string>) {
  const child = Bun.spawn(command, {
    cwd,
    // Colours would get into the output that tests compare.
    env: { ...process.env, FORCE_COLOR: undefined, NO_COLOR: "1", ...env },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: 100_000,
    killSignal: "SIGKILL",
  });
  const [stdout, stderr, exitCode] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (exitCode !== 0) {
    throw new Error(`${command.join(" ")} ended with ${child.signalCode ?? exitCode}:\n${stdout}${stderr}`);
  }
  return stdout;
}

/** `runCommand` for the Bun that runs the tests. */
export function runBun(args: string[], cwd?: string, env?: Record<string, string>) {
  return runCommand([process.execPath, ...args], cwd, env);
}
