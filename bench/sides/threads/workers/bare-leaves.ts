import { sumLeaves } from "../leaves.ts";

declare const self: Worker;

self.onmessage = ({ data: { from, to } }) => self.postMessage(sumLeaves(from, to));
