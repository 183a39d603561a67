// Registered, since a Worker's boot script and the job module's copy of this package must agree on them.

/** On a `defineJobs` object: starts serving its jobs on this thread. */
export const SERVE = Symbol.for("bun-cmp.serve");
/** On `globalThis`, in a pool's Worker that has yet to start serving: the URL of its module. */
export const LOADING_MODULE = Symbol.for("bun-cmp.loading-module");
