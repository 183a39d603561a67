declare const self: Worker;

self.onmessage = ({ data }) => self.postMessage(data);
