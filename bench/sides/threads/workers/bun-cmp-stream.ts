import { Sender } from "bun-cmp";

declare const self: Worker;

self.onmessage = ({ data: handle }) => {
  const sender = new Sender<number>(handle);
  self.onmessage = ({ data: count }) => {
    for (let i = 0; i < count; i++) sender.sendSync(i);
  };
};
