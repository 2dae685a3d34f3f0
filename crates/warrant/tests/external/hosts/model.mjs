// A scripted model on loopback. It speaks the streaming APIs of Anthropic and OpenAI.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const event = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;

// Each API turns a reply, `{text}` or `{name, input}`, into a stream that reports `tokens` used.
const apis = {
  "/v1/messages": ({ text, name, input }, id, tokens) => {
    const usage = { input_tokens: tokens, output_tokens: 1 };
    const message = { id, type: "message", role: "assistant", model: "scripted", content: [], usage };
    const [block, delta] = name
      ? [
          { type: "tool_use", id, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text },
        ];
    return [
      event("message_start", { message }),
      event("content_block_start", { index: 0, content_block: block }),
      event("content_block_delta", { index: 0, delta }),
      event("content_block_stop", { index: 0 }),
      event("message_delta", { delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage }),
      event("message_stop", {}),
    ];
  },
  "/v1/responses": ({ text, name, input }, id, tokens) => {
    const item = name
      ? { type: "custom_tool_call", call_id: id, name, input }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
    const usage = { input_tokens: tokens, output_tokens: 1, total_tokens: tokens + 1 };
    return [
      event("response.created", { response: { id } }),
      event("response.output_item.done", { item }),
      event("response.completed", { response: { id, usage } }),
    ];
  },
  "/v1/chat/completions": ({ text, name, input }, id, tokens) => {
    const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
    const delta = { role: "assistant", ...(name ? { tool_calls: [call] } : { content: text }) };
    const choices = [{ index: 0, delta, finish_reason: name ? "tool_calls" : "stop" }];
    const usage = { prompt_tokens: tokens, completion_tokens: 1, total_tokens: tokens + 1 };
    const chunk = { id, object: "chat.completion.chunk", model: "scripted", choices, usage };
    return [`data: ${JSON.stringify(chunk)}\n\n`, "data: [DONE]\n\n"];
  },
};

// Gives the replies in turn, then only text. `requests` holds what each turn was sent.
export async function serve(replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const api = apis[request.url.split("?")[0]];
    if (!api) return response.writeHead(404).end();
    const body = await json(request);
    // A host's own questions, such as for a title, come with no tools.
    const isTurn = (body.tools ?? body.input?.[0].tools)?.length;
    const reply = (isTurn && replies[requests.push(body) - 1]) || { text: "Done." };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(api(reply, `call_${crypto.randomUUID().slice(0, 8)}`, reply.tokens ?? 10).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const isSpent = () => requests.length >= replies.length;
  return { url: `http://127.0.0.1:${server.address().port}`, requests, isSpent };
}
