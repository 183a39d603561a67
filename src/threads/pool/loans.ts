// Arguments that hold shared memory or host objects, but no transfer, go into the pool's memory like any others, with
// a key that names those attachments. So whoever takes the job never has to wait for a busy Worker to mail them (P4).

type Attachments = readonly unknown[];

/** Attachments that some of this thread's calls name. */
export interface Loan {
  /** The ids of the attachments, joined. */
  readonly key: string;
  readonly attachments: Attachments;
  calls: number;
}

/** A buffer keeps its id from thread to thread, and from call to call. */
const ids = new WeakMap<object, string>();
/** The buffers that this thread has borrowed, until it collects them. */
const borrowed = new Map<string, WeakRef<SharedArrayBuffer>>();
const collected = new FinalizationRegistry<string>((id) => {
  if (borrowed.get(id)?.deref() === undefined) borrowed.delete(id);
});
/** Random, since one thread can hold several copies of this package. */
const idPrefix = crypto.getRandomValues(Buffer.alloc(9)).toString("base64");
let idCount = 0;

/** One submitter's loans. Each lasts from the first call that names it to the end of the last. */
export class Loans {
  private readonly byKey = new Map<string, Loan>();

  open(attachments: Attachments): Loan {
    const key = attachments.map(idOf).join();
    let loan = this.byKey.get(key);
    if (loan === undefined) {
      // A host object is copied now, as the rest of the arguments were. Its id is new, so the copy serves one call.
      loan = {
        key,
        attachments: attachments.every(isPlainShared) ? attachments : structuredClone(attachments),
        calls: 0,
      };
      this.byKey.set(key, loan);
    }
    loan.calls++;
    return loan;
  }

  /** True if that was the loan's last call. */
  close(loan: Loan): boolean {
    return --loan.calls === 0 && this.byKey.delete(loan.key);
  }

  find(key: string): Attachments | undefined {
    return this.byKey.get(key)?.attachments;
  }
}

/** Notes the buffers among attachments that have come by mail, so that the next job to name them needs none. */
export function rememberBorrowed(key: string, attachments: Attachments): void {
  for (const [index, id] of key.split(",").entries()) {
    const attachment = attachments[index];
    if (!isPlainShared(attachment)) continue;
    ids.set(attachment, id);
    if (borrowed.get(id)?.deref() !== undefined) continue;
    borrowed.set(id, new WeakRef(attachment));
    collected.register(attachment, id);
  }
}

/** Undefined unless this thread still has every attachment that the key names. */
export function findBorrowed(key: string): Attachments | undefined {
  const buffers = key.split(",").map((id) => borrowed.get(id)?.deref());
  return buffers.includes(undefined) ? undefined : buffers;
}

function idOf(attachment: unknown): string {
  const isShared = isPlainShared(attachment);
  const known = isShared ? ids.get(attachment) : undefined;
  if (known !== undefined) return known;
  const id = idPrefix + (idCount++).toString(36);
  if (isShared) ids.set(attachment, id);
  return id;
}

/** Whether it can stand in for its own clone. */
function isPlainShared(attachment: unknown): attachment is SharedArrayBuffer {
  return Object.getPrototypeOf(attachment) === SharedArrayBuffer.prototype;
}
