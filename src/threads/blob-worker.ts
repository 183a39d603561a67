const urls = new Map<string, string>();

/** Starts a Worker from plain JavaScript that imports no file of this package, so it also runs in an executable. */
export function startBlobWorker(source: string): Worker {
  let url = urls.get(source);
  if (url === undefined) {
    url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    urls.set(source, url);
  }
  // Only an open root keeps the process alive (P7).
  return new Worker(url, { ref: false });
}
