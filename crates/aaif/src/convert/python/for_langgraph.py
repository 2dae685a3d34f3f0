"""An AAIF agent for LangGraph. Run it with its input, or import `build`.

pip install langchain langchain-openai langchain-anthropic jsonschema mcp
"""

from langchain.agents import create_agent, middleware
from langchain.chat_models import init_chat_model
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from shared import AGENT, REFUSED, approve, call, connection, main, os


def chat_model(model, settings):
    extended = settings.pop("extended", None)
    if extended and model["api"] == "anthropic":
        settings["model_kwargs"] = {"extra_body": extended}
    elif extended:
        settings["extra_body"] = extended
    return init_chat_model(model_provider=model["api"], **connection(model), **settings)


def as_tool(tool):
    return StructuredTool(
        name=tool["name"],
        description=tool["description"],
        args_schema=tool["parameters_schema"],
        # The graph interrupts before any call that needs approval.
        func=lambda **arguments: call(tool, arguments, approved=True),
    )


def build(checkpointer=None):
    """Return the compiled graph. To resume after an approval, it needs a checkpointer."""
    first, *others = AGENT["models"]
    layers = [middleware.ModelCallLimitMiddleware(run_limit=AGENT["max_iterations"])]
    usable = [m for m in others if not m["key_variable"] or os.environ.get(m["key_variable"])]
    if usable:
        shared = {k: v for k, v in AGENT["settings"].items() if k in ("temperature", "max_tokens")}
        layers.append(middleware.ModelFallbackMiddleware(*(chat_model(m, shared) for m in usable)))
    if AGENT["needs_approval"] and AGENT["tools"]:
        layers.append(
            middleware.HumanInTheLoopMiddleware({t["name"]: True for t in AGENT["tools"]})
        )
    return create_agent(
        chat_model(first, dict(AGENT["settings"])),
        [as_tool(tool) for tool in AGENT["tools"]],
        system_prompt=AGENT["prompt"],
        middleware=layers,
        checkpointer=checkpointer,
        name=AGENT["id"],
    )


async def run(text):
    graph, thread = build(InMemorySaver()), {"configurable": {"thread_id": "run"}}
    state = await graph.ainvoke({"messages": [("user", text)]}, thread)
    while state.get("__interrupt__"):
        decisions = [
            {"type": "approve"}
            if approve(action["name"], action["args"])
            else {"type": "reject", "message": REFUSED}
            for action in state["__interrupt__"][0].value["action_requests"]
        ]
        state = await graph.ainvoke(Command(resume={"decisions": decisions}), thread)
    return state["messages"][-1].text


if __name__ == "__main__":
    main(run)
