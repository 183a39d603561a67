import { type Waker, wake } from "bun-cmp";

addEventListener("message", ({ data }: MessageEvent<{ waker: Waker; question: number }>) => {
  wake(data.waker, data.question * 2);
});
