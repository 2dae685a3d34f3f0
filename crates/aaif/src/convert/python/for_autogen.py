"""An AAIF agent for AutoGen. Run it with its input, or import `build`.

pip install autogen-agentchat 'autogen-ext[openai]' jsonschema mcp
"""

from autogen_agentchat.agents import AssistantAgent
from autogen_core.tools import BaseTool
from autogen_ext.models.openai import OpenAIChatCompletionClient
from pydantic import BaseModel
from shared import AGENT, asyncio, call, connection, main


class Arguments(BaseModel, extra="allow"):
    """Whatever the model sends. The tool's own schema is what the model sees."""


class Tool(BaseTool):
    def __init__(self, tool):
        super().__init__(Arguments, str, tool["name"], tool["description"])
        self.tool = tool

    @property
    def schema(self):
        return {
            "name": self.name,
            "description": self.description,
            "parameters": self.tool["parameters_schema"],
        }

    async def run(self, args, cancellation_token):
        return await asyncio.to_thread(call, self.tool, args.model_dump())


def model_client():
    model, settings = AGENT["models"][0], dict(AGENT["settings"])
    arguments = connection(model)
    if model["api"] == "anthropic":
        # AutoGen's own client for Anthropic fails with the current SDK. Anthropic speaks both formats.
        arguments["base_url"] = (
            arguments.get("base_url", "https://api.anthropic.com").rstrip("/") + "/v1"
        )
    if "extended" in settings:
        settings["extra_body"] = settings.pop("extended")
    # AutoGen refuses a model that it has not heard of, unless it is told what the model can do.
    able = {
        "function_calling": True,
        "json_output": True,
        "structured_output": False,
        "vision": False,
    }
    return OpenAIChatCompletionClient(
        model_info={"family": "unknown", **able}, **arguments, **settings
    )


def build():
    """Return the agent, to run alone or to put in a team."""
    return AssistantAgent(
        AGENT["id"],
        model_client(),
        description=AGENT["description"],
        system_message=AGENT["prompt"],
        tools=[Tool(tool) for tool in AGENT["tools"]],
        max_tool_iterations=AGENT["max_iterations"],
    )


async def run(text):
    return (await build().run(task=text)).messages[-1].to_text()


if __name__ == "__main__":
    main(run)
