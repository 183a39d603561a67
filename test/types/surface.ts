// Checked by tsc and never run: the signatures that users rely on, which the package must keep fitting.

import type { AsyncLocalStorage } from "node:async_hooks";
import type * as actual from "bun-cmp";
import type { Suspension, Task } from "bun-cmp";
import type { Equal } from "./equal.ts";

type Coroutine<T> = Generator<Suspension, T, unknown>;

declare namespace promised {
  function task<A extends unknown[], T, This = unknown>(
    body: (this: This, ...args: A) => Coroutine<T>,
  ): (this: This, ...args: A) => Task<T>;
  type Step<A extends unknown[], T> = (...args: A) => Coroutine<T> | Task<T> | PromiseLike<T>;
  type Work<T> = Task<T> | Step<[], T>;
  type ResultOf<W> = W extends Work<infer T> ? T : never;
  type Action<A extends unknown[]> = (...args: A) => unknown;
  interface RunOptions {
    signal?: AbortSignal | undefined;
    name?: string;
    strict?: boolean;
  }
  class RunLoop implements Disposable {
    readonly scheduler: Scheduler;
    run<T>(root: Work<T>, options?: RunOptions): Promise<T>;
    runSync<T>(root: Work<T>, options?: Omit<RunOptions, "signal">): T;
    close(): void;
    [Symbol.dispose](): void;
  }
  interface Scheduler {
    schedule(): Task<void>;
  }
  function run<T>(root: Work<T>, options?: RunOptions): Promise<T>;
  function main(root: Work<unknown>, options?: { grace?: number }): Promise<void>;
  function yieldNow(): Task<void>;
  function sleep(ms: number): Task<void>;
  function sleepUntil(deadline: number): Task<void>;
  function now(): number;
  function suspend<T>(
    register: (resolve: (value: T) => void, reject: (error: unknown) => void) => void | (() => void),
  ): Task<T>;
  function wait<T>(source: PromiseLike<T> | ((signal: AbortSignal) => T | PromiseLike<T>)): Task<T>;
  function taskSignal(): AbortSignal;
  function withContext<S, T>(storage: AsyncLocalStorage<S>, store: S, work: Work<T>): Task<T>;
  interface Waker {
    readonly memory: SharedArrayBuffer;
    readonly slot: number;
    readonly generation: number;
  }
  function park(register: (waker: Waker) => void | (() => void)): Task<number>;
  function wake(waker: Waker, code?: number): boolean;
  function scope<T>(body: Step<[scope: Scope], T>): Task<T>;
  interface Scope {
    spawn<T>(work: Work<T>, options?: SpawnOptions): Child<T>;
    background<T>(work: Work<T>, options?: SpawnOptions): Child<T>;
    run<T>(work: Work<T>, options?: RunOptions): Promise<T>;
    cancelChildren(): void;
  }
  interface SpawnOptions {
    name?: string;
    onError?: (error: unknown) => void;
  }
  interface Child<out T> {
    join(): Task<T>;
    cancel(): void;
    readonly done: boolean;
  }
  function all<const W extends readonly Work<unknown>[]>(work: W): Task<{ -readonly [K in keyof W]: ResultOf<W[K]> }>;
  function allSettled<const W extends readonly Work<unknown>[]>(
    work: W,
  ): Task<{ -readonly [K in keyof W]: PromiseSettledResult<ResultOf<W[K]>> }>;
  function race<const W extends readonly Work<unknown>[]>(work: W): Task<ResultOf<W[number]>>;
  function any<const W extends readonly Work<unknown>[]>(work: W): Task<ResultOf<W[number]>>;
  function settle<T>(work: Work<T>): Task<PromiseSettledResult<T>>;
  function timeout<T>(ms: number, work: Work<T>): Task<T>;
  function retry<T>(attempt: Step<[attempt: number], T>, options?: RetryOptions): Task<T>;
  interface RetryOptions {
    attempts?: number;
    delay?: number | ((error: unknown, attempt: number) => number);
    factor?: number;
    maxDelay?: number;
    jitter?: boolean;
    when?: (error: unknown) => boolean;
  }
  type Source<T> = Iterable<T> | AsyncIterable<T>;
  function map<T, R>(
    source: Source<T>,
    step: Step<[item: T, index: number], R>,
    options?: { concurrency?: number },
  ): Task<R[]>;
  function forEach<T>(
    source: Source<T>,
    step: Action<[item: T, index: number]>,
    options?: { concurrency?: number },
  ): Task<void>;
  function pipeline<T, R>(
    source: Source<T>,
    step: Step<[item: T, index: number], R>,
    sink: Action<[result: R, index: number]>,
    options?: { concurrency?: number },
  ): Task<void>;
  function shield<T>(work: Work<T>): Task<T>;
  function defer(cleanup: Task<unknown> | Action<[]>): void;
  function use<R extends Disposable | AsyncDisposable>(resource: Task<R> | PromiseLike<R> | R): Task<R>;
  function suppressed(error: unknown): readonly unknown[];
  class Channel<T> implements AsyncIterable<T> {
    constructor(capacity?: number);
    send(value: T): Task<void>;
    trySend(value: T): boolean;
    receive(): Task<T>;
    tryReceive(): { value: T } | undefined;
    close(error?: unknown): void;
    readonly size: number;
    [Symbol.asyncIterator](): AsyncIterator<T>;
  }
  class Mutex {
    lock(): Task<Disposable>;
  }
  class Semaphore {
    constructor(permits: number);
    acquire(permits?: number): Task<Disposable>;
    tryAcquire(permits?: number): Disposable | undefined;
    readonly available: number;
  }
  class ResetEvent {
    wait(): Task<void>;
    set(): void;
    reset(): void;
    readonly isSet: boolean;
  }
  class RateLimiter {
    constructor(count: number, ms: number);
    take(): Task<void>;
  }
  function dump(): string;
  class UsageError extends Error {}
  class CancelledError extends Error {}
  class TimeoutError extends Error {}
  class DeadlockError extends Error {}
  class ChannelClosedError extends Error {}
  class WorkerExitError extends Error {}
}

declare const exported: typeof actual;
exported satisfies typeof promised;

export type Shapes = AllTrue<
  [
    Equal<actual.Coroutine<1>, Coroutine<1>>,
    Equal<actual.Step<[2], 1>, promised.Step<[2], 1>>,
    Equal<actual.Work<1>, promised.Work<1>>,
    Equal<actual.Action<[2]>, promised.Action<[2]>>,
    Equal<actual.Source<1>, promised.Source<1>>,
    Equal<actual.Waker, promised.Waker>,
    Fits<actual.Scheduler, promised.Scheduler>,
    Fits<actual.Scope, promised.Scope>,
    Fits<actual.Child<1>, promised.Child<1>>,
    Fits<promised.RunOptions, actual.RunOptions>,
    Fits<promised.SpawnOptions, actual.SpawnOptions>,
    Fits<promised.RetryOptions, actual.RetryOptions>,
  ]
>;

type AllTrue<Proofs extends true[]> = Proofs;
type Fits<A, B> = [A] extends [B] ? true : false;
type IsAny<T> = 0 extends 1 & T ? true : false;

/** Whether `any` occurs in `T`, looking through parameters, results, members and Tasks, `Depth["length"]` levels down. */
type HasAny<T, Depth extends 0[] = [0, 0, 0, 0, 0]> =
  IsAny<T> extends true
    ? true
    : Depth extends [0, ...infer Rest extends 0[]]
      ? T extends Task<infer Result> | Promise<infer Result>
        ? HasAny<Result, Rest>
        : T extends
              | Error
              | AbortSignal
              | AsyncLocalStorage<unknown>
              | Iterable<unknown>
              | AsyncIterator<unknown>
              | PromiseLike<unknown>
              | PromiseSettledResult<unknown>
          ? false
          : T extends abstract new (
                ...args: infer Args
              ) => infer Made
            ? HasAny<Args[number], Rest> | HasAny<Made, Rest>
            : T extends (...args: infer Args) => infer Result
              ? HasAny<Args[number], Rest> | HasAny<Result, Rest>
              : T extends object
                ? { [Key in keyof T]-?: HasAny<T[Key], Rest> }[keyof T]
                : false
      : false;
type WithAny<Module> = { [Name in keyof Module]: true extends HasAny<Module[Name]> ? Name : never }[keyof Module];

export type NoAny = AllTrue<
  [
    Equal<WithAny<typeof actual>, never>,
    Equal<
      WithAny<{
        parse: typeof JSON.parse;
        nested: (options: { step: () => Task<ReturnType<typeof JSON.parse>> }) => void;
      }>,
      "parse" | "nested"
    >,
  ]
>;
