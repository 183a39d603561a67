import { Database } from "bun:sqlite";
import { defineJobs } from "bun-cmp";

/** Each thread has its own copy of this module, and so its own connection. */
let db: Database;

export default defineJobs(
  {
    createAccounts(names: string[], balance: number) {
      db.run("PRAGMA journal_mode = WAL");
      db.run("CREATE TABLE accounts (name TEXT PRIMARY KEY, balance INTEGER NOT NULL CHECK (balance >= 0))");
      for (const name of names) db.run("INSERT INTO accounts VALUES (?, ?)", [name, balance]);
    },

    /** A whole transaction is one job, since the next job may run on another connection. */
    pay(from: string, to: string, amount: number) {
      const add = (name: string, change: number) => {
        const { changes } = db.run("UPDATE accounts SET balance = balance + ? WHERE name = ?", [change, name]);
        if (changes === 0) throw new RangeError(`There is no account called ${name}.`);
      };
      db.transaction(() => {
        add(to, amount);
        add(from, -amount);
      }).immediate();
    },

    balances() {
      return db.query<{ name: string; balance: number }, []>("SELECT * FROM accounts ORDER BY name").all();
    },

    /** Stands for a slow report: it holds its thread inside SQLite. */
    countTo(limit: number) {
      const sql =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) SELECT max(i) AS i FROM n";
      return db.query<{ i: number }, [number]>(sql).get(limit)?.i;
    },
  },
  {
    setup(path: string) {
      db = new Database(path);
      db.run("PRAGMA busy_timeout = 10000");
    },
    teardown() {
      db.close();
    },
  },
);
