// Crawls a small site of its own on loopback: a few pages at a time, each with a timeout and retries.
// Ctrl-C aborts the open requests, stops the site and prints what was found so far.
//
//   bun examples/crawler.ts [pages]

import { defer, main, retry, Semaphore, scope, task, timeout, wait } from "bun-cmp";

const CONCURRENCY = 4;
const TIMEOUT_MS = 500;

class HttpError extends Error {
  readonly status: number;

  constructor(response: Response) {
    super(`HTTP ${response.status}`);
    this.status = response.status;
  }
}

const fetchLinks = task(function* (url: URL) {
  const response = yield* wait((signal) => fetch(url, { signal }));
  const html = yield* wait(response.text());
  if (!response.ok) throw new HttpError(response);

  const links: URL[] = [];
  const collectLink = (anchor: HTMLRewriterTypes.Element) => {
    const link = URL.parse(anchor.getAttribute("href") ?? "", url.href);
    if (link?.origin !== url.origin) return;
    link.hash = "";
    links.push(link);
  };
  new HTMLRewriter().on("a[href]", { element: collectLink }).transform(html);
  return links;
});

const crawl = task(function* (start: URL) {
  const seen = new Set<string>();
  const slots = new Semaphore(CONCURRENCY);
  const counts = { crawled: 0, retried: 0, failed: 0 };
  defer(() => console.log(`${counts.crawled} pages crawled, ${counts.retried} retried, ${counts.failed} failed`));

  // The slot is held for one attempt, so a page that pauses before its retry holds up no other.
  const attemptPage = task(function* (url: URL, attempt: number) {
    using _slot = yield* slots.acquire();
    if (attempt > 1) counts.retried++;
    return yield* timeout(TIMEOUT_MS, fetchLinks(url));
  });

  yield* scope(function* (tasks) {
    const visit = (url: URL): void => {
      if (seen.has(url.href)) return;
      seen.add(url.href);
      const onError = (error: unknown) => {
        counts.failed++;
        console.log(`${url.pathname}: ${error}`);
      };
      tasks.spawn(
        function* () {
          const links = yield* retry((attempt) => attemptPage(url, attempt), { when: isWorthRetrying });
          counts.crawled++;
          links.forEach(visit);
        },
        { name: url.pathname, onError },
      );
    };
    visit(start);
  });
});

function isWorthRetrying(error: unknown): boolean {
  return !(error instanceof HttpError) || error.status >= 500;
}

/** Pages in a binary tree. The first request for page 3 fails, that for page 5 hangs, and one link is broken. */
function startSite(pages: number): Bun.Server<undefined> {
  const troubled = new Set([3, 5]);
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      const page = Number(new URL(request.url).pathname.slice(1));
      if (!(page < pages)) return new Response("Not found", { status: 404 });
      if (troubled.delete(page)) return page === 3 ? new Response("Busy", { status: 503 }) : new Promise(() => {});
      const children = [2 * page + 1, 2 * page + 2].filter((child) => child < pages);
      return new Response([0, ...children, "missing"].map((target) => `<a href="/${target}">link</a>`).join(""));
    },
  });
}

await main(function* () {
  const site = startSite(Number(process.argv[2] ?? 50));
  defer(() => void site.stop(true));
  console.log(`Crawling ${site.url}`);
  yield* crawl(new URL("/0", site.url));
});
