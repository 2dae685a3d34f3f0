// Takes a goal through the loop with the official TypeScript client. Checks run through the CLI.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const warrant = process.argv[2];
const client = new Client({ name: "typescript", version: "1" });
await client.connect(new StdioClientTransport({ command: warrant, args: ["mcp"] }));

async function call(name, input = {}, refused = false) {
  const result = await client.callTool({ name, arguments: input });
  assert.equal(result.isError, refused, JSON.stringify(result));
  return result.content[0].text;
}

/** Runs the command that a reply asks for, and returns its exit status. */
function obey(reply) {
  const words = reply.match(/warrant ((?:verify|job done)[ \w-]*)/)[1].trim().split(" ");
  return spawnSync(warrant, words).status;
}

try {
  assert.ok((await client.listTools()).tools.some((tool) => tool.name === "brief"));
  const criterion = { criterion: true, check: "grep -q hello greeting", inputs: ["greeting"] };
  const written = await call("record", {
    records: [
      { kind: "intent", title: "Greet the user", as: "goal" },
      { kind: "job", title: "Write the greeting", intent: "@goal", check: "test -s greeting" },
      { kind: "claim", text: "It says hello", intent: "@goal", ...criterion },
    ],
  });
  const [goal, job, claim] = written.split("\n").map((line) => line.split(" ")[0]);

  assert.ok((await call("next")).includes(job));
  await call("act", { id: job, action: "take" });
  writeFileSync("greeting", "goodbye");
  assert.equal(obey(await call("act", { id: job, action: "done" }, true)), 0);
  assert.equal(obey(await call("verify")), 1);
  assert.ok((await call("brief")).includes(`${claim} [refuted]`));

  writeFileSync("greeting", "hello");
  await call("record", {
    records: [
      { kind: "evidence", claim, stance: "supports", text: "Mended", files: ["greeting"] },
      { id: goal, detail: "On arrival", why: "It was read as a farewell" },
    ],
  });
  assert.equal(obey(await call("verify", { id: claim })), 0);
  assert.ok((await call("brief")).includes(`${goal} [achieved]`));

  writeFileSync("greeting", "hello?");
  assert.ok((await call("show", { id: goal, view: "why" })).includes("greeting changed"));
  console.log("the loop ran");
} finally {
  await client.close();
}
