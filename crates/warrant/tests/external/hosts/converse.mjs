// Has a real host hold one conversation with a scripted model, and prints what the model was sent.
//
//   node converse.mjs HOST STEPS
//
// STEPS is a JSON list of the model's turns: `{"shell": COMMAND}`, `{"write": PATH}`,
// `{"record": RECORDS}`, `{"say": TEXT}`, or `{"compact": true}`, which ends the turn, has the host
// compact the conversation, and prompts again. It expects a throwaway HOME and only loopback.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

import { serve } from "./model.mjs";

const KEY = "dummy";
const PROMPT = "Carry on.";
const installed = (path) => resolve(import.meta.dirname, "node_modules", path);

function start(program, args, variables, stdio) {
  const env = { HOME: process.env.HOME, PATH: process.env.PATH, ...variables };
  return spawn(process.execPath, [installed(program), ...args], { env, stdio, timeout: 120_000 });
}

async function run(program, args, variables) {
  const [status] = await once(start(program, args, variables, ["ignore", 2, 2]), "exit");
  if (status !== 0) throw new Error(`${program} ended with ${status}`);
}

const hosts = {
  "claude-code": {
    shell: (command) => ({ name: "Bash", input: { command } }),
    write: (path) => ({ name: "Write", input: { file_path: resolve(path), content: "text\n" } }),
    record: (records) => ({ name: "mcp__warrant__record", input: { records } }),
    // It offers its tools when it asks for the summary.
    compact: () => [{ text: "Done." }, { text: "<summary>Nothing yet.</summary>" }],
    async converse(url, compacts) {
      const variables = { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY };
      const allowed = ["--permission-mode", "default", "--allowedTools", "mcp__warrant,Bash,Write"];
      const say = (...args) =>
        run("@anthropic-ai/claude-code/cli-wrapper.cjs", ["-p", ...args, ...allowed], variables);
      await say(PROMPT);
      if (compacts) await say("-c", "/compact").then(() => say("-c", PROMPT));
    },
  },
  codex: {
    shell: (cmd) => ({ name: "exec_command", input: { cmd } }),
    write: (path) => ({
      name: "apply_patch",
      input: `*** Begin Patch\n*** Add File: ${path}\n+text\n*** End Patch\n`,
    }),
    record: (records) => ({ name: "record", namespace: "mcp__warrant", input: { records } }),
    compact: () => [{ name: "exec_command", input: { cmd: "true" }, tokens: 1_000_000 }],
    async converse(url) {
      const provider = `{name="scripted",base_url="${url}/v1",wire_api="responses",env_key="KEY"}`;
      const settings = [`model_providers.scripted=${provider}`, "model_provider=scripted"];
      const args = ["exec", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write"];
      await run("@openai/codex/bin/codex.js", [...args, ...settings.flatMap((s) => ["-c", s]), PROMPT], { KEY });
    },
  },
  "kimi-code": {
    shell: (command) => ({ name: "Bash", input: { command } }),
    write: (path) => ({ name: "Write", input: { path, content: "text\n" } }),
    record: (records) => ({ name: "mcp__warrant__record", input: { records } }),
    compact: () => [{ text: "Done." }],
    async converse(url) {
      const variables = {
        KIMI_MODEL_NAME: "scripted",
        KIMI_MODEL_API_KEY: KEY,
        KIMI_MODEL_BASE_URL: `${url}/v1`,
        KIMI_CODE_TRUST_WORKSPACE: "1",
      };
      await run("@moonshot-ai/kimi-code/dist/main.mjs", ["-p", PROMPT], variables);
    },
  },
};

const [host, steps] = [hosts[process.argv[2]], JSON.parse(process.argv[3])];
const reply = ([kind, value]) => (kind === "say" ? { text: value } : host[kind](value));
const model = await serve(steps.flatMap(Object.entries).flatMap(reply));
await host.converse(model.url, steps.some((step) => step.compact), model.requests);
process.stdout.write(JSON.stringify(model.requests), () => process.exit());
