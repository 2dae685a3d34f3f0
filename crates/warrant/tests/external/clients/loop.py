"""Takes a goal through the loop with the official Python client. Checks run through the CLI."""

import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import Implementation

WARRANT = sys.argv[1]


async def main():
    server = StdioServerParameters(command=WARRANT, args=["mcp"], cwd=Path.cwd())
    async with Client(server, client_info=Implementation(name="python", version="1")) as client:

        async def call(tool, refused=False, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error == refused, result
            return result.content[0].text

        async def verify():
            lines = (await call("verify")).splitlines()
            words = next(line for line in lines if line.startswith("  warrant ")).split()
            process = await asyncio.create_subprocess_exec(WARRANT, *words[1:])
            return await process.wait()

        assert "record" in [tool.name for tool in (await client.list_tools()).tools]
        assert "criterion" in await call("describe", kind="claim")
        check = {"check": "cat sum.json", "condition": "sum == 55", "inputs": ["sum.json"]}
        plan = [
            {"kind": "intent", "title": "Add 1 to 10", "as": "goal"},
            {"kind": "job", "title": "Write the sum", "intent": "@goal"},
            {"kind": "claim", "text": "It is 55", "intent": "@goal", "criterion": True, **check},
        ]
        written = await call("record", records=plan)
        goal, job, claim = (line.split()[0] for line in written.splitlines())

        assert job in await call("next")
        await call("act", id=job, action="take")
        assert "held by" in await call("act", refused=True, id=job, action="take")
        Path("sum.json").write_text(f'{{"sum": {sum(range(10))}}}')
        await call("act", id=job, action="done")
        assert await verify() == 1
        assert f"{goal} [failed]" in await call("brief")
        assert "criteria_unmet" in await call("show", view="drift")

        revision = {"id": goal, "title": "Add 1 to 10, inclusive", "why": "10 was left out"}
        Path("sum.json").write_text(f'{{"sum": {sum(range(11))}}}')
        evidence = {"kind": "evidence", "claim": claim, "stance": "supports", "text": "Gauss"}
        await call("record", records=[revision, evidence])
        assert await verify() == 0
        assert f"{goal} [achieved]" in await call("list", kind="intent")
        assert goal in await call("search", text="inclusive")

        Path("sum.json").write_text("{}")
        assert "sum.json changed" in await call("show", id=goal, view="why")
        print("the loop ran on", client.protocol_version)


asyncio.run(main())
