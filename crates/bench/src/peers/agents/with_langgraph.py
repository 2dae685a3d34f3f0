"""A LangGraph agent: a model node and a tool node in a loop, with a checkpoint after each."""

import sqlite3

import script
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def fake(_messages: list[BaseMessage]) -> AIMessage:
    item = script.next_item()
    if item is None:
        return AIMessage(script.answer())
    return AIMessage("", tool_calls=[{"id": f"call_{item}", "name": "look", "args": {"id": item}}])


tools = [tool(script.look)]
if script.URL:
    from langchain_openai import ChatOpenAI

    ask = ChatOpenAI(model="scripted", base_url=script.URL, api_key="none").bind_tools(tools).invoke
else:
    ask = fake


def model(state: MessagesState) -> MessagesState:
    return {"messages": [ask([SystemMessage(script.INSTRUCTIONS), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("model", model)
builder.add_node("tools", ToolNode(tools))
builder.add_edge(START, "model")
builder.add_conditional_edges("model", tools_condition)
builder.add_edge("tools", "model")
graph = builder.compile(SqliteSaver(sqlite3.connect(script.DATABASE, check_same_thread=False)))


def run(session: str, prompt: str) -> str:
    config = {"configurable": {"thread_id": session}, "recursion_limit": 2 * script.MOST_STEPS}
    return graph.invoke({"messages": [("user", prompt)]}, config)["messages"][-1].content


script.serve(run)
