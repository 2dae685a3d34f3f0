import asyncio
import json
import os
import sys
import threading
import urllib.error
import urllib.parse
import urllib.request

import jsonschema
import referencing.jsonschema

AGENT = {}

# Your own code for tools, by name. Each takes the tool's arguments as keywords.
FUNCTIONS = {}

REFUSED = "A human refused this call. Do not try it again."
ASKING = threading.Lock()


def approve(name, arguments):
    """Ask on the terminal. Anything but yes, and no answer at all, is a refusal."""
    with ASKING:
        print(f"Allow {name} {json.dumps(arguments)}? [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def connection(model):
    """Return the arguments with which a client reaches a model."""
    variable = model["key_variable"]
    # A server of your own may need no key, but a client given none would send its maker's.
    is_optional = variable in (None, "AGENT_API_KEY")
    key = (os.environ.get(variable or "") or "unset") if is_optional else required(variable)
    arguments = {"model": model["model"], "api_key": key, "max_retries": AGENT["max_retries"]}
    if model["base_url"] is not None:
        arguments["base_url"] = model["base_url"] or required("AGENT_BASE_URL")
        if model["api"] == "anthropic":
            # Some versions of Anthropic's client would send this too, beside the key that it is given.
            os.environ.pop("ANTHROPIC_AUTH_TOKEN", None)
    return arguments


class Unset(RuntimeError):
    """A variable that the agent needs has no value."""


def required(variable):
    if not os.environ.get(variable):
        raise Unset(f"set the environment variable {variable}")
    return os.environ[variable]


def fault(tool, arguments):
    """Return why a tool may not be called with these arguments, if there is a reason."""
    # A schema from elsewhere is never fetched, and any value passes it.
    anything = referencing.jsonschema.DRAFT202012.create_resource({})
    registry = referencing.Registry(retrieve=lambda _: anything)
    validator = jsonschema.Draft202012Validator(tool["parameters_schema"], registry=registry)
    for error in validator.iter_errors(arguments):
        return f"{error.json_path}: {error.message}"
    for name, value in arguments.items():
        if "{" + name + "}" in tool.get("url", "").split("?")[0] and value in ("", ".", ".."):
            return f"{name}: {value!r} would lead to another path"
    return None


def call(tool, arguments, approved=False):
    """Carry out a tool call, and return its result as text."""
    if why := fault(tool, arguments):
        return f"The call was not made. {why}"
    if AGENT["needs_approval"] and not approved and not approve(tool["name"], arguments):
        return REFUSED
    if tool["name"] in FUNCTIONS:
        result = FUNCTIONS[tool["name"]](**arguments)
        return result if isinstance(result, str) else json.dumps(result)
    auth, timeout = tool.get("auth"), tool.get("timeout_seconds", 60)
    headers = {auth["header"]: auth["scheme"] + required(auth["variable"])} if auth else {}
    if "url" in tool:
        return call_http(tool, dict(arguments), headers, timeout)
    if "mcp_url" in tool or "mcp_url_variable" in tool:
        return asyncio.run(asyncio.wait_for(call_mcp(tool, arguments, headers), timeout))
    raise NotImplementedError(f"put your code for {tool['name']} in FUNCTIONS")


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the secret to another host."""

    def redirect_request(self, *_):
        return None


def call_http(tool, arguments, headers, timeout):
    url = tool["url"]
    for name in [name for name in arguments if "{" + name + "}" in url]:
        value = arguments.pop(name)
        text = value if isinstance(value, str) else json.dumps(value)
        url = url.replace("{" + name + "}", urllib.parse.quote(text, safe=""))
    body = json.dumps(arguments).encode() if tool["method"] == "POST" else None
    request = urllib.request.Request(url, body, {"Content-Type": "application/json", **headers})
    try:
        with urllib.request.build_opener(NoRedirects).open(request, timeout=timeout) as response:
            return response.read().decode(errors="replace")
    except urllib.error.HTTPError as error:
        return f"HTTP {error.code}: {error.read().decode(errors='replace')}"


async def call_mcp(tool, arguments, headers):
    from mcp import ClientSession
    from mcp.client.streamable_http import (
        create_mcp_http_client,
        streamable_http_client,
    )

    url = tool.get("mcp_url") or required(tool["mcp_url_variable"])
    async with create_mcp_http_client(headers=headers) as http:
        http.follow_redirects = False
        async with (
            streamable_http_client(url, http_client=http) as streams,
            ClientSession(*streams[:2]) as session,
        ):
            await session.initialize()
            result = await session.call_tool(tool["name"], arguments)
    return "\n".join(getattr(part, "text", "") for part in result.content)


def main(run):
    if len(sys.argv) < 2:
        sys.exit(f"usage: {sys.argv[0]} TEXT")
    task = asyncio.wait_for(run(" ".join(sys.argv[1:])), AGENT["timeout_seconds"])
    try:
        print(asyncio.run(task))
    except Unset as error:
        sys.exit(f"error: {error}")
