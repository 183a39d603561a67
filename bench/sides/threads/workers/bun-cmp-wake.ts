import { park, run, wake } from "bun-cmp";
import { collect, leave, type Mailbox, openMailbox } from "../mailbox.ts";

declare const self: Worker;

self.onmessage = ({ data: theirs }: { data: Mailbox }) =>
  run(function* () {
    let mine: Mailbox | undefined;
    for (let code = 0; ; ) {
      code = yield* park((waker) => {
        if (mine === undefined) {
          mine = openMailbox(waker);
          self.postMessage(mine);
        }
        leave(mine, waker);
        wake(collect(theirs), code);
      });
    }
  });
