"""Runs exported agents in their framework, against a scripted model on loopback.

Usage: frameworks.py WARRANT TARGET MCP_URL DESK EXAMPLE...
"""

import asyncio
import io
import json
import os
import runpy
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WARRANT, TARGET, MCP_URL, DESK, *EXAMPLES = sys.argv[1:]
script, asked, shop, strangers, heard = [], [], [], [], []


def stay_on_loopback(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            strangers.append(host)
            raise OSError(f"no test may reach {host}")


class Services(BaseHTTPRequestHandler):
    """A model that makes the script's calls and then answers, in two wire formats, and a shop."""

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        if self.path.startswith("/shop"):
            shop.append(
                (
                    self.command,
                    self.path,
                    self.headers["Authorization"] or self.headers["X-Shop-Key"],
                    body,
                )
            )
            reply = {"shop": f"reply {len(shop)}"}
        elif self.path.endswith("/count_tokens"):
            reply = {"input_tokens": 1}
        elif self.path.startswith("/down"):
            return self.send_error(400)
        else:
            asked.append(body)
            heard.append((self.path, str(self.headers)))
            speak = anthropic if self.path.endswith("/messages") else openai
            reply = speak(f"call_{len(asked)}", script.pop(0) if script else None)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": f"reply_{len(asked)}", "model": "m", **reply}).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def openai(call_id, step):
    message = {"role": "assistant", "content": "all done"}
    if step:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        message |= {
            "content": None,
            "tool_calls": [{"id": call_id, "type": "function", "function": function}],
        }
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if step else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def anthropic(call_id, step):
    block = {"type": "text", "text": "all done"}
    if step:
        block = {"type": "tool_use", "id": call_id, "name": step[0], "input": step[1]}
    usage, reason = {"input_tokens": 1, "output_tokens": 1}, "tool_use" if step else "end_turn"
    return {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": reason,
        "usage": usage,
    }


def exported(definition):
    command = [WARRANT, "agent", "convert", "-", "--target", TARGET]
    Path("agent.py").write_bytes(
        subprocess.run(
            command, input=json.dumps(definition).encode(), capture_output=True, check=True
        ).stdout
    )
    return runpy.run_path("agent.py")


def run(program, calls, typed=""):
    """Return all that the model was last sent, as JSON text."""
    script[:], asked[:], shop[:], sys.stdin = calls, [], [], io.StringIO(typed)
    assert asyncio.run(program["run"]("Please {help}.")) == "all done"
    assert len(asked) == len(calls) + 1, asked
    return json.dumps(asked[-1])


def assert_sent(sent, *texts):
    for text in texts:
        assert json.dumps(text)[1:-1] in sent, f"{text!r} is not in {sent}"


sys.addaudithook(stay_on_loopback)
services = ThreadingHTTPServer(("127.0.0.1", 0), Services)
threading.Thread(target=services.serve_forever, daemon=True).start()
HERE = f"http://127.0.0.1:{services.server_port}"
os.environ |= {
    "MCP_ACCOUNTING_URL": MCP_URL,
    "ACCOUNTING_API_TOKEN": "a",
    "OPENAI_API_KEY": "makers-key",
    "ANTHROPIC_API_KEY": "makers-key",
    "SHOP_TOKEN": "b",
    "SHOP_REFUND_KEY": "c",
}
SAMPLES = {"string": "https://a.example", "integer": 7, "object": {}, "array": [], "boolean": True}

for path in EXAMPLES:
    definition = json.loads(Path(path).read_text(encoding="utf-8"))
    agent, program = definition["agent"], exported(definition)
    program["build"]()
    program["AGENT"]["models"][0]["base_url"] = HERE
    del program["AGENT"]["models"][1:]
    tool = agent["tools"][0]
    schema, result = tool["parameters_schema"], "invoices of 7 days"
    arguments = {
        name: SAMPLES[schema["properties"][name]["type"]]
        for name in schema.get("required", ["max_age_days"])
    }
    if tool["name"] != "list_overdue_invoices":
        program["FUNCTIONS"][tool["name"]] = lambda **given: f"my code got {min(given)}"
        result = f"my code got {min(arguments)}"
    sent = run(program, [(tool["name"], arguments)], "y\n")
    assert_sent(sent, result, agent["goal"], agent["instructions"], *agent["constraints"])
    assert [asked[0][key] for key in ("model", "temperature")] == [
        agent["model"][key] for key in ("preferred", "temperature")
    ]

heard.clear()
desk = json.loads(
    Path(DESK).read_text(encoding="utf-8").replace("https://shop.example.com", f"{HERE}/shop")
)
agent = desk["agent"]
agent["tools"][2]["endpoint"] = MCP_URL
agent["model"] |= {"provider": "custom", "provider_id": "script", "base_url": HERE, "fallbacks": []}
agent["model"]["params"]["extended"] = {"top_k": 3}
program, refund = exported(desk), ("refund", {"order": "9", "cents": 5})
sent = run(
    program,
    [("get_order", {"id": "a/b c"}), refund, ("search_manual", {"query": "returns"})],
    "y\ny\nyes\n",
)
assert shop == [
    ("GET", "/shop/orders/a%2Fb%20c", "Bearer b", None),
    ("POST", "/shop/refunds", "c", refund[1]),
], shop
assert_sent(sent, "reply 1", "reply 2", "5 passages on returns", *agent["instructions"].split("\n"))
assert [asked[0][key] for key in ("top_k", "seed", "top_p")] == [3, 7, 0.9], asked[0]

# No answer is a refusal too.
assert_sent(
    run(program, [refund, ("refund", {"order": "9", "cents": 6})], "n\n"),
    "A human refused this call",
)
assert shop == []

# Arguments that break the schema, or leave the path, make no request.
bad = [("get_order", {"id": ".."}), ("refund", {"order": "9", "cents": 0})]
assert_sent(run(program, bad, "y\ny\n"), "another path", "less than the minimum")
assert shop == []

os.environ["ANTHROPIC_AUTH_TOKEN"] = "makers-key"
claude = {"provider": "anthropic", "preferred": "m", "base_url": f"{HERE}/v1"}
run(exported(desk | {"agent": agent | {"model": claude}}), [])
assert heard[-1][0] in ("/v1/messages", "/v1/chat/completions"), heard[-1]
assert "makers-key" not in str(heard), heard

if TARGET == "langgraph":
    agent["model"] |= {
        "base_url": f"{HERE}/down",
        "fallbacks": [{"provider": "openai", "model": "spare"}],
    }
    os.environ |= {"OPENAI_BASE_URL": HERE}
    assert json.loads(run(exported(desk), []))["model"] == "spare"

assert strangers == [], strangers
print(f"{len(EXAMPLES) + 1} agents ran")
