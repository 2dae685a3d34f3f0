"""An agent of the OpenAI Agents SDK, whose session saves each turn."""

import json
from typing import NoReturn

import script
from agents import (
    Agent,
    Model,
    ModelResponse,
    OpenAIChatCompletionsModel,
    Runner,
    SQLiteSession,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI


class Fake(Model):
    async def get_response(self, *_args: object, **_kwargs: object) -> ModelResponse:
        item = script.next_item()
        if item is None:
            output = assistant_message(script.answer())
        else:
            output = function_call("look", json.dumps({"id": item}), call_id=f"call_{item}")
        return ModelResponse(output=[output], usage=Usage(), response_id=None)

    def stream_response(self, *_args: object, **_kwargs: object) -> NoReturn:
        raise NotImplementedError


set_tracing_disabled(True)
if script.URL:
    model = OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=script.URL, api_key="none"))
else:
    from agents.testing import assistant_message, function_call

    model = Fake()
agent = Agent(
    name="Clerk",
    instructions=script.INSTRUCTIONS,
    model=model,
    tools=[function_tool(script.look)],
)


def run(session: str, prompt: str) -> str:
    store = SQLiteSession(session, script.DATABASE)
    try:
        result = Runner.run_sync(agent, prompt, session=store, max_turns=script.MOST_STEPS)
        return result.final_output
    finally:
        store.close()


script.serve(run)
