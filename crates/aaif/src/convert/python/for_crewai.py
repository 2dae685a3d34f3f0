"""An AAIF agent for CrewAI. Run it with its input, or import `build`.

pip install 'crewai[anthropic]'
"""

import copy

from pydantic import BaseModel

from shared import AGENT, call, connection, main, os

# CrewAI reports usage to its makers unless told otherwise, and reads these when imported.
os.environ.setdefault("CREWAI_DISABLE_TELEMETRY", "true")
os.environ.setdefault("CREWAI_TRACING_ENABLED", "false")


def as_tool(tool):
    from crewai.tools import BaseTool

    class Arguments(BaseModel, extra="allow"):
        """Whatever the model sends. The tool's own schema is what the model sees."""

        @classmethod
        def model_json_schema(cls, *_, **__):
            return copy.deepcopy(tool["parameters_schema"])

    class Tool(BaseTool):
        def _run(self, **arguments):
            # CrewAI has the model give null for each argument that it would leave out.
            return call(tool, {name: given for name, given in arguments.items() if given is not None})

    return Tool(name=tool["name"], description=tool["description"], args_schema=Arguments)


def build():
    """Return the agent, to run alone or to put in a crew."""
    from crewai import LLM, Agent

    model, settings = AGENT["models"][0], dict(AGENT["settings"])
    if "extended" in settings:
        settings["extra_body"] = settings.pop("extended")
    return Agent(
        role=AGENT["name"],
        goal=AGENT["description"],
        backstory=AGENT["prompt"],
        llm=LLM(provider=model["api"], **connection(model), **settings),
        tools=[as_tool(tool) for tool in AGENT["tools"]],
        max_iter=AGENT["max_iterations"],
        cache=False,
    )


async def run(text):
    from crewai import Crew, Task

    agent = build()
    task = Task(description=text, expected_output=AGENT["goal"], agent=agent)
    return (await Crew(agents=[agent], tasks=[task], cache=False).kickoff_async()).raw


if __name__ == "__main__":
    main(run)
