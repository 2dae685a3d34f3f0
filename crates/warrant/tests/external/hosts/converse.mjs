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
import { setTimeout as sleep } from "node:timers/promises";

import { serve } from "./model.mjs";

const KEY = "dummy";
const PROMPT = "Carry on.";
const SUMMARY = { text: "<summary>Nothing has happened yet.</summary>" };
const installed = (path) => resolve(import.meta.dirname, "node_modules", path);

function start(program, args, variables, stdio) {
  const env = { HOME: process.env.HOME, PATH: process.env.PATH, ...variables };
  return spawn(process.execPath, [installed(program), ...args], { env, stdio, timeout: 120_000 });
}

async function run(program, args, variables) {
  const [status] = await once(start(program, args, variables, ["ignore", 2, 2]), "exit");
  if (status !== 0) throw new Error(`${program} ended with ${status}`);
}

// Codex's models call their tools from a script.
function script(tool, input) {
  return { name: "exec", input: `text(await tools.${tool}(${JSON.stringify(input)}))` };
}

// Returns a function that makes a call in the Agent Client Protocol. Every tool is allowed.
function client(agent) {
  const waiting = new Map();
  const send = (message) => agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  agent.on("exit", () => process.exit(1));
  createInterface(agent.stdout).on("line", (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (error) throw new Error(line);
    if (!method) waiting.get(id)(result);
    if (method !== "session/request_permission") return;
    const { optionId } = params.options.find((option) => option.kind === "allow_once");
    send({ id, result: { outcome: { outcome: "selected", optionId } } });
  });
  return (method, params) =>
    new Promise((answer) => send({ id: waiting.set(waiting.size + 1, answer).size, method, params }));
}

const hosts = {
  "claude-code": {
    shell: (command) => ({ name: "Bash", input: { command } }),
    write: (path) => ({ name: "Write", input: { file_path: resolve(path), content: "text\n" } }),
    record: (records) => ({ name: "mcp__warrant__record", input: { records } }),
    compact: () => [{ text: "Done." }, SUMMARY],
    async converse({ url }, compacts) {
      const variables = { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY };
      const allowed = ["--permission-mode", "default", "--allowedTools", "mcp__warrant,Bash,Write"];
      const say = (...args) =>
        run("@anthropic-ai/claude-code/cli-wrapper.cjs", ["-p", ...args, ...allowed], variables);
      await say(PROMPT);
      if (compacts) await say("-c", "/compact").then(() => say("-c", PROMPT));
    },
  },
  codex: {
    shell: (cmd) => script("exec_command", { cmd }),
    write: (path) => script("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+text\n*** End Patch\n`),
    record: (records) => script("mcp__warrant__record", { records }),
    compact: () => [{ ...script("exec_command", { cmd: "true" }), tokens: 10_000_000 }, SUMMARY],
    async converse({ url }) {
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
    compact: () => [{ text: "Done." }, SUMMARY],
    // It sends `Stop` to no hook under `-p`, so this talks to it as an editor does.
    async converse(model, compacts) {
      const variables = {
        KIMI_MODEL_NAME: "scripted",
        KIMI_MODEL_API_KEY: KEY,
        KIMI_MODEL_BASE_URL: `${model.url}/v1`,
        KIMI_CODE_TRUST_WORKSPACE: "1",
      };
      const call = client(start("@moonshot-ai/kimi-code/dist/main.mjs", ["acp"], variables, ["pipe", "pipe", 2]));
      await call("initialize", { protocolVersion: 1, clientCapabilities: {} });
      const { sessionId } = await call("session/new", { cwd: process.cwd(), mcpServers: [] });
      for (const text of compacts ? [PROMPT, "/compact", PROMPT] : [PROMPT]) {
        await call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
        // Its `Stop` hook, and the turn that this may start, come after its answer.
        await sleep(1000);
      }
      while (!model.isSpent()) await sleep(1000);
    },
  },
};

const [host, steps] = [hosts[process.argv[2]], JSON.parse(process.argv[3])];
const reply = ([kind, value]) => (kind === "say" ? { text: value } : host[kind](value));
const model = await serve(steps.flatMap(Object.entries).flatMap(reply));
await host.converse(model, steps.some((step) => step.compact));
process.stdout.write(JSON.stringify(model.requests), () => process.exit());
