import { type Endpoint, wrap } from "comlink";
import { type Echo, itemsAtOnce, numbersAtOnce, oneAfterAnother, workerUrl } from "./calls.ts";

const open = () => wrap(new Worker(workerUrl("comlink-echo")) as unknown as Endpoint) as unknown as Echo;

export const job = () => oneAfterAnother(open(), 1);
export const jobs = () => numbersAtOnce(open());
export const objects = () => itemsAtOnce(open());
