export { withContext } from "./core/context.ts";
export { defer, use } from "./core/defer.ts";
export { dump } from "./core/dump.ts";
export { park, type Waker, wake } from "./core/park.ts";
export { wait } from "./core/promise.ts";
export type { Suspension } from "./core/request.ts";
export { RunLoop, run } from "./core/run-loop.ts";
export type { RunOptions } from "./core/run-options.ts";
export { type Scheduler, yieldNow } from "./core/scheduler.ts";
export { shield } from "./core/shield.ts";
export { taskSignal } from "./core/signal.ts";
export { now, sleep, sleepUntil } from "./core/sleep.ts";
export { suspend } from "./core/suspend.ts";
export { type Action, type Coroutine, type ResultOf, type Step, Task, type Work } from "./core/task.ts";
export { task } from "./core/work.ts";
export {
  CancelledError,
  ChannelClosedError,
  DeadlockError,
  suppressed,
  TimeoutError,
  UsageError,
  WorkerExitError,
} from "./errors.ts";
export { all, allSettled } from "./structure/all.ts";
export type { Child } from "./structure/child.ts";
export { main } from "./structure/main.ts";
export { forEach, map, pipeline } from "./structure/map.ts";
export { any, race } from "./structure/race.ts";
export { type RetryOptions, retry } from "./structure/retry.ts";
export { type Scope, type SpawnOptions, scope } from "./structure/scope.ts";
export { settle } from "./structure/settle.ts";
export type { Source } from "./structure/source.ts";
export { timeout } from "./structure/timeout.ts";
export type { ConcurrencyOptions } from "./structure/traversal.ts";
export { Channel } from "./sync/channel.ts";
export { Mutex } from "./sync/mutex.ts";
export { RateLimiter } from "./sync/rate-limiter.ts";
export { ResetEvent } from "./sync/reset-event.ts";
export { Semaphore } from "./sync/semaphore.ts";
export { transfer } from "./threads/codec/transfer.ts";
export { defineJobs, isJobCancelled, type JobHooks, type JobResult, type Jobs, subjob } from "./threads/define-jobs.ts";
export { BlockingPool, type BlockingPoolOptions, Pool, type PoolOptions, type PoolStats } from "./threads/pool.ts";
export { Sender } from "./threads/sender.ts";
export { type SenderHandle, SharedChannel } from "./threads/shared-channel.ts";
