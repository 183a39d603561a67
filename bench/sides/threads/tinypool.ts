import { Tinypool } from "tinypool";
import { type Echo, itemsAtOnce, numbersAtOnce, oneAfterAnother, workerUrl } from "./calls.ts";

function open(): Echo {
  const pool = new Tinypool({ filename: workerUrl("default-echo").href, minThreads: 1, maxThreads: 1 });
  return (value) => pool.run(value);
}

export const job = () => oneAfterAnother(open(), 1);
export const jobs = () => numbersAtOnce(open());
export const objects = () => itemsAtOnce(open());
