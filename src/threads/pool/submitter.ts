import { UsageError } from "../../errors.ts";
import { Cancelled, type PoolMemory, Submitted } from "../../native/pool-memory.ts";
import { decode, decodeParcel, type PackedThrown, unpackThrown } from "../codec/index.ts";
import { Alarms } from "./alarms.ts";
import type { CallExtras, JobCall } from "./job-call.ts";
import type { TraceContext } from "./job-trace.ts";
import { type Loan, Loans } from "./loans.ts";
import { payload } from "./payload.ts";
import { BY_MAIL, Form, type JobMail, ON_LOAN } from "./wire.ts";

type Call = JobCall<unknown>;

/** The calls that one thread has in flight: the owner's jobs, or a Worker's subjobs. */
export abstract class Submitter {
  readonly memory: PoolMemory;
  readonly alarms = new Alarms();
  readonly loans = new Loans();
  protected callCount = 0;
  protected readonly killAfterMs: number;
  /** By ticket. */
  private readonly calls: (Call | null)[] = [];
  private readonly freeTickets: number[] = [];

  constructor(memory: PoolMemory, killAfterMs: number) {
    this.memory = memory;
    this.killAfterMs = killAfterMs;
  }

  /** Throws if the call may not be made. */
  protected abstract checkCall(call: Call): void;
  protected abstract traceContext(call: Call): TraceContext | null;
  protected abstract callBegan(call: Call, hasWokenWorker: boolean): void;
  protected abstract callEnded(call: Call): void;
  /** Kills the Worker of a cancelled job, unless that job has stopped by then. */
  protected abstract killOverdue(cell: number, serial: number): void;
  protected abstract crashError(call: Call, runner: number): unknown;
  /** Throws if the mail cannot be cloned. */
  protected abstract post(mail: JobMail): void;

  /** Runs before any job that names the loan is queued. */
  protected loanOpened(_loan: Loan): void {}
  protected loanClosed(_loan: Loan): void {}

  submit(call: Call, args: unknown[]): void {
    const { memory } = this;
    const { hash } = call.target;
    try {
      this.checkCall(call);
    } catch (error) {
      payload.discardArguments(args);
      throw error;
    }
    const trace = this.traceContext(call);
    const form = trace === null ? payload.setArguments(args) : payload.setTraced(trace, args);
    const ticket = this.freeTickets.pop() ?? this.calls.length;
    let submitted = payload.needsMail
      ? this.submitOnLoan(call, ticket, form)
      : memory.submit(hash, ticket, form, payload.bytes, payload.length);
    if (submitted === Submitted.NoMemory) {
      submitted = memory.submit(hash, ticket, form | BY_MAIL, payload.bytes, 0);
      if (submitted === Submitted.NoMemory) this.refuseForLackOfMemory(ticket);
      call.needExtras().arguments = payload.takeParcel();
    }
    payload.release();
    call.ticket = ticket;
    call.cell = memory.cell;
    call.serial = memory.serial;
    this.calls[ticket] = call;
    this.callCount++;
    this.callBegan(call, submitted === Submitted.WokeIdleWorker);
  }

  /** Settles the call once its job has stopped, which for a queued one is now (P5). */
  cancel(call: Call): void {
    const extras = call.needExtras();
    // A result that waits for its mail has left shared memory already.
    if (extras.killTimer !== null || extras.awaitedForm !== null) return;
    const found = this.memory.cancel(call.cell, call.serial);
    if (found === Cancelled.Dropped) this.settle(call, false, undefined);
    if (found !== Cancelled.Running) return;
    extras.killTimer = this.alarms.set(this.killAfterMs, () => this.killOverdue(call.cell, call.serial));
  }

  /** Stops a job whose caller is not cancelled, and makes the call throw `error`. */
  protected fail(call: Call, error: unknown): void {
    if (!call.isCancelled) call.needExtras().failure ??= { error };
    this.cancel(call);
  }

  protected pendingCalls(): Call[] {
    return this.calls.filter((call) => call !== null);
  }

  /** After `poll` has answered `Result`. */
  protected onResult(): void {
    const { memory } = this;
    const call = this.calls[memory.ticket] as Call;
    const { form } = memory;
    if (!(form & BY_MAIL)) this.conclude(call, form, memory.peer);
    else if (call.extras?.result) this.conclude(call, form & ~BY_MAIL, memory.peer);
    else call.needExtras().awaitedForm = form & ~BY_MAIL;
  }

  /** Mail about a job of a Worker that has died can come late, and is dropped. */
  protected onCallMail(mail: JobMail): void {
    const call = this.calls[mail.job.ticket];
    if (call?.serial !== mail.job.serial) return;
    const extras = call.needExtras();
    if (mail.kind === "result") {
      extras.result = mail.parcel;
      if (extras.awaitedForm !== null) this.conclude(call, extras.awaitedForm, 0);
    } else if (mail.kind === "claimed" && extras.arguments !== null && extras.killTimer === null) {
      const parcel = extras.arguments;
      extras.arguments = null;
      try {
        this.post({ kind: "arguments", to: mail.runner, job: mail.job, parcel });
      } catch (error) {
        extras.failure = { error };
        this.post({ kind: "withheld", to: mail.runner, job: mail.job });
      }
    }
  }

  /** `NoMemory` if the arguments have to go by mail after all. */
  private submitOnLoan(call: Call, ticket: number, form: number): number {
    const attachments = payload.lendable;
    if (attachments === null) return Submitted.NoMemory;
    const loan = this.loans.open(attachments);
    call.needExtras().loan = loan;
    if (loan.calls === 1) this.loanOpened(loan);
    const bytes = payload.withLoanKey(loan.key);
    const submitted = this.memory.submit(call.target.hash, ticket, form | ON_LOAN, bytes, bytes.length);
    if (submitted === Submitted.NoMemory) this.endLoan(call.needExtras());
    return submitted;
  }

  private endLoan(extras: CallExtras): void {
    const { loan } = extras;
    extras.loan = null;
    if (loan !== null && this.loans.close(loan)) this.loanClosed(loan);
  }

  private conclude(call: Call, form: number, runner: number): void {
    const hasThrown = form === Form.Thrown || form === Form.ThrownInCleanup;
    if (form === Form.ThrownInCleanup) call.noteCleanupFailure();
    let hasFailed = form !== Form.Value && form !== Form.Stopped;
    let outcome: unknown;
    try {
      if (form === Form.Value) outcome = call.isCancelled ? undefined : this.decodeResult(call);
      else if (hasThrown) outcome = unpackThrown(this.decodeResult(call) as PackedThrown);
      else if (form === Form.UnknownJob)
        outcome = unknownJobError(call.target.name, this.decodeResult(call) as string[]);
      // The kill of a cancelled job's Worker is how that job stops.
      else if (form === Form.Crashed && call.isCancelled) hasFailed = false;
      else if (form === Form.Crashed) outcome = this.crashError(call, runner);
    } catch (error) {
      hasFailed = true;
      outcome = error;
    }
    this.settle(call, hasFailed, outcome, hasThrown);
  }

  private decodeResult(call: Call): unknown {
    const { bytes, length } = this.memory;
    const parcel = call.extras?.result;
    return parcel ? decodeParcel(parcel.message) : decode(bytes, 0, length);
  }

  private settle(call: Call, hasFailed: boolean, outcome: unknown, hasThrown = false): void {
    const { extras } = call;
    if (extras?.killTimer) this.alarms.clear(extras.killTimer);
    if (extras !== null) this.endLoan(extras);
    if (--this.callCount === 0 && this.calls.length > KEPT_TICKETS) {
      this.calls.length = 0;
      this.freeTickets.length = 0;
    } else {
      this.calls[call.ticket] = null;
      this.freeTickets.push(call.ticket);
    }
    this.callEnded(call);
    if (extras?.failure && !hasThrown && !call.isCancelled) call.settle(true, extras.failure.error);
    else call.settle(hasFailed, outcome);
  }

  private refuseForLackOfMemory(ticket: number): never {
    payload.release();
    if (ticket < this.calls.length) this.freeTickets.push(ticket);
    throw new RangeError(
      "This pool's 4 GiB of shared memory are full of jobs that have yet to run. " +
        "Submit fewer at once, for example with the `concurrency` of map().",
    );
  }
}

/** The table that a larger burst needed is let go once the burst is over. */
const KEPT_TICKETS = 4096;

function unknownJobError(name: string, names: string[]): UsageError {
  return new UsageError(
    `This pool's module has no job named ${JSON.stringify(name)}. Its jobs are: ${names.join(", ") || "none"}.`,
  );
}
