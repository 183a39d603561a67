import { run, until } from "effection";
import { checkSum, timeRounds } from "../../measure.ts";

const settled = Promise.resolve();

// Effection has no `yieldNow`. Its `sleep(0)` waits for a host timer, so a settled promise is its cheapest real turn.
export const hop = () =>
  timeRounds((count) =>
    run(function* () {
      let sum = 0;
      for (let i = 0; i < count; i++) {
        yield* until(settled);
        sum += i;
      }
      checkSum(sum, count);
    }),
  );
