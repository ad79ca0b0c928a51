// @ts-check
// Serves the requests of package compat with node-postgres. Usage: client.js MODE
const { createInterface } = require("node:readline");
const { Client } = require("pg");

/**
 * @param {string} mode "prepared" names each statement, so that the server keeps it.
 * @returns {Promise<void>}
 */
async function serve(mode) {
  const client = new Client();
  await client.connect();
  /** @type {Map<string, string>} */
  const names = new Map();
  for await (const line of createInterface({ input: process.stdin })) {
    const [verb, text, suffix, threshold, ...ids] = line.split("\t");
    if (mode === "prepared" && !names.has(text)) names.set(text, `statement${names.size}`);
    for (const id of ids) {
      const result = await client.query({ name: names.get(text), text, values: [suffix, Number(threshold), Number(id)] });
      for (const row of result.rows) console.log([row.id, ...row.predicted].join("\t"));
      if (verb === "execute") console.log(String(result.rowCount));
    }
    console.log();
  }
  await client.end();
}

serve(process.argv[2]);
