const start = performance.now();
const exported = await import(process.argv[2] as string);
const elapsed = performance.now() - start;
if (Object.keys(exported).length === 0) throw new Error("The module exports nothing.");
console.log(`${elapsed}`);
