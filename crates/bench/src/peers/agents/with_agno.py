"""An Agno agent. By default Agno saves a run only when it ends; `checkpoint` saves each step."""

import json

import script
from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.models.response import ModelResponse


class Fake(OpenAIChat):
    def invoke(self, *_args: object, **_kwargs: object) -> ModelResponse:
        item = script.next_item()
        if item is None:
            return ModelResponse(role="assistant", content=script.answer())
        function = {"name": "look", "arguments": json.dumps({"id": item})}
        call = {"id": f"call_{item}", "type": "function", "function": function}
        return ModelResponse(role="assistant", tool_calls=[call])


agent = Agent(
    model=OpenAIChat(id="scripted", base_url=script.URL, api_key="none") if script.URL else Fake(),
    instructions=script.INSTRUCTIONS,
    tools=[script.look],
    db=SqliteDb(db_file=script.DATABASE),
    checkpoint="tool-batch",
    telemetry=False,
)


def run(session: str, prompt: str) -> str:
    return agent.run(prompt, session_id=session).content


script.serve(run)
