import { type Waker, wake } from "bun-cmp";

declare const self: Worker;

self.onmessage = ({ data }: MessageEvent<{ waker: Waker; code: number }>) => {
  wake(data.waker, data.code);
};
