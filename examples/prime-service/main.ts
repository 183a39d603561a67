// An HTTP service that hands CPU work to a Pool under a deadline. A job is cancelled when its deadline
// passes or its client leaves. On Ctrl-C the open requests finish, and then the pool closes.
//
//   bun examples/prime-service/main.ts [port] [deadline in ms]
//   curl 'localhost:3000/primes?below=1000000'

import { main, Pool, TimeoutError, timeout, use } from "bun-cmp";
import { serve } from "bun-cmp/io";
import type jobs from "./jobs.ts";

const port = Number(process.argv[2] ?? 3000);
const deadlineMs = Number(process.argv[3] ?? 2000);

const refuse = (status: number, error: string) => Response.json({ error }, { status });

await main(function* () {
  const pool = yield* use(new Pool<typeof jobs>(new URL("./jobs.ts", import.meta.url)));

  yield* serve({ port, onListen: (url) => console.log(`Listening on port ${url.port}`) }, function* (request) {
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/stats") return Response.json(pool.stats());
    if (pathname !== "/primes") return refuse(404, "Try /primes?below=1000 or /stats.");

    const below = searchParams.get("below") ?? "";
    if (!/^\d{1,15}$/.test(below)) return refuse(400, "below must be a whole number of up to 15 digits.");
    try {
      return Response.json({ primes: yield* timeout(deadlineMs, pool.jobs.countPrimes(Number(below))) });
    } catch (error) {
      if (error instanceof TimeoutError) return refuse(503, `No answer within ${deadlineMs} ms.`);
      throw error;
    }
  });
});
