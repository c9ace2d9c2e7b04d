"""Applications as people write them, with only the base URL changed."""

import json

import openai
import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from tests.serving.filters import GROUNDED, GROUNDED_SHOWN, HOURS, INVENTED, PASSAGE, SYSTEM
from tests.serving.servers import (
    Raw,
    chunk,
    completion,
    message_item,
    official,
    proxied,
    reply_to,
    response,
)

RAG = [{"role": "system", "content": SYSTEM.format(PASSAGE)}, {"role": "user", "content": HOURS}]
AGENT = [{"role": "system", "content": SYSTEM.format("")}, RAG[1]]
SEARCH = {"name": "search", "parameters": {"type": "object"}}
FUNCTION = {"name": "search", "arguments": '{"query": "hours"}'}
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
CALL = {"id": "c1", "type": "function", "function": FUNCTION, **SIGNED}
THOUGHT = {"id": "rs_1", "type": "reasoning", "encrypted_content": "c2ln"}


def agent(request):
    """Calls its tool if it has one, and answers once it has the result."""
    if not request.get("tools") or PASSAGE in json.dumps(request):
        return reply_to(request, GROUNDED)
    if "messages" in request:
        return completion(INVENTED, tool_calls=[CALL], reasoning_content="Search.")
    return response(
        THOUGHT | {"summary": [{"type": "summary_text", "text": INVENTED}]},
        message_item(INVENTED, phase="commentary"),
        {"id": "fc_1", "type": "function_call", "call_id": "c1", **FUNCTION},
    )


@pytest.fixture(scope="module")
def running(rag, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLAIMSIEVE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("CLAIMSIEVE_SERVE_KEY", raising=False)
        with proxied(rag, agent) as both:
            yield both


@pytest.fixture
def upstream(running):
    running[1].script = agent
    return running[1]


@pytest.fixture
def client(running, upstream):
    return official(running[0])


@pytest.fixture(params=[False, True], ids=["chat", "responses"])
def llm(request, client):
    url = str(client.base_url)
    return ChatOpenAI(model="writer", base_url=url, api_key="sk", use_responses_api=request.param)


def chat(client, stream, **fields):
    if not stream:
        return client.chat.completions.create(model="writer", **fields).choices[0]
    with client.chat.completions.stream(model="writer", **fields) as events:
        return events.get_final_completion().choices[0]


def respond(client, stream, **fields):
    if not stream:
        return client.responses.create(model="writer", **fields)
    with client.responses.stream(model="writer", **fields) as events:
        deltas = [event.delta for event in events if event.type == "response.output_text.delta"]
        final = events.get_final_response()
    assert "".join(deltas) == final.output_text
    return final


@pytest.mark.parametrize("stream", [False, True])
def test_a_rag_query_in_each_api(client, stream):
    assert chat(client, stream, messages=RAG).message.content == GROUNDED_SHOWN
    reply = respond(client, stream, instructions=RAG[0]["content"], input=HOURS)
    assert (reply.output_text, reply.usage.total_tokens) == (GROUNDED_SHOWN, 15)
    assert (reply.claimsieve["kept"], reply.claimsieve["guaranteed"]) == ([0, 2], True)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.filterwarnings("ignore:deprecated")
def test_a_rag_query_as_a_completion(rag, stream):
    prompt = f"Context: {PASSAGE}\n\nQuestion: {HOURS}\nAnswer:"
    with proxied(rag, agent, allow_mismatch=True) as (http, _):
        client = official(http)
        reply = client.completions.create(model="writer", prompt=prompt, stream=stream)
        pieces = [each.choices[0].text for each in (reply if stream else [reply])]
    assert "".join(pieces) == GROUNDED_SHOWN


def test_a_reply_has_every_field_that_the_clients_types_require(client):
    strict = openai.OpenAI(base_url=client.base_url, api_key="sk", _strict_response_validation=True)
    assert strict.chat.completions.create(model="writer", messages=RAG).choices
    assert list(strict.chat.completions.create(model="writer", messages=RAG, stream=True))
    assert strict.responses.create(model="writer", input=RAG).output
    assert list(strict.responses.create(model="writer", input=RAG, stream=True))


@pytest.mark.parametrize("stream", [False, True])
def test_with_no_passages_all_but_a_greeting_is_marked(client, upstream, stream):
    marked = f"[unverified: {GROUNDED}]"
    reply = client.chat.completions.create(model="writer", messages=AGENT, stream=stream)
    pieces = [each.choices[0].delta for each in reply] if stream else [reply.choices[0].message]
    assert "".join(piece.content or "" for piece in pieces) == marked
    assert client.responses.create(model="writer", input=AGENT).output_text == marked
    upstream.script = lambda request: reply_to(request, "Hello! How can I help you?")
    greeting = chat(client, stream, messages=[AGENT[0], {"role": "user", "content": "Hi"}])
    assert (greeting.message.content, greeting.finish_reason) == (
        "Hello! How can I help you?",
        "stop",
    )


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_tool_loop_gives_the_upstream_its_state_back(client, upstream, stream):
    tools = [{"type": "function", "function": SEARCH}]
    first = chat(client, stream, messages=AGENT, tools=tools)
    assert (first.message.content, first.finish_reason) == (None, "tool_calls")
    result = {"role": "tool", "tool_call_id": "c1", "content": PASSAGE}
    second = chat(client, stream, messages=[*AGENT, first.message, result], tools=tools)
    assert second.message.content == GROUNDED_SHOWN
    returned = upstream.requests[-1]["messages"][2]
    assert returned["reasoning_content"] == "Search."
    assert returned["tool_calls"][0]["extra_content"] == SIGNED["extra_content"]


@pytest.mark.parametrize(
    "parts",
    [
        # OpenAI's way, and then Gemini's.
        [
            {"index": 0, "id": "c1", "function": {"name": "search", "arguments": ""}, **SIGNED},
            {"index": 1, "id": "c2", "function": {"name": "search", "arguments": "{}"}},
            {"index": 0, "function": {"arguments": '{"query": '}},
            {"index": 0, "function": {"arguments": '"hours"}'}},
        ],
        [
            {"id": "c1", "function": FUNCTION},
            SIGNED,
            {"id": "c2", "function": {"name": "search", "arguments": "{}"}},
        ],
    ],
)
def test_tool_calls_are_put_together_from_a_stream(client, upstream, parts):
    thinking = [chunk(reasoning_content="Sea"), chunk(reasoning_content="rch.")]
    calls = [chunk(tool_calls=[part]) for part in parts]
    upstream.script = lambda _: iter([*thinking, chunk(content=INVENTED), *calls, chunk("stop")])
    found = chat(client, True, messages=RAG, tools=[{"type": "function", "function": SEARCH}])
    first, second = found.message.tool_calls
    assert (first.function.arguments, first.extra_content) == (
        FUNCTION["arguments"],
        SIGNED["extra_content"],
    )
    assert (second.id, second.function.arguments) == ("c2", "{}")
    assert (found.message.content, found.message.reasoning_content) == (None, "Search.")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("way", ["items", "previous response", "references"])
def test_a_responses_tool_loop(client, upstream, stream, way):
    tools = [{"type": "function", **SEARCH}]
    first = respond(client, stream, input=AGENT, tools=tools)
    assert [item.type for item in first.output] == ["reasoning", "message", "function_call"]
    assert "Zebra" not in first.model_dump_json(warnings=False)
    result = {"type": "function_call_output", "call_id": "c1", "output": PASSAGE}
    references = [{"type": "item_reference", "id": item.id} for item in first.output]
    fields = {
        "items": {"input": [*AGENT, *first.output, result]},
        "previous response": {"input": [result], "previous_response_id": first.id},
        "references": {"input": [*AGENT, *references, result]},
    }
    assert respond(client, stream, tools=tools, **fields[way]).output_text == GROUNDED_SHOWN
    sent = upstream.requests[-1]
    assert "previous_response_id" not in sent
    assert sent["input"][2].items() >= THOUGHT.items()
    assert (sent["input"][3]["id"], sent["input"][3]["phase"]) == ("msg_1", "commentary")


def test_a_conversation_goes_on_from_the_filtered_answer(client, upstream):
    first = client.responses.create(model="writer", input=RAG)
    client.responses.create(model="writer", input="And on Sundays?", previous_response_id=first.id)
    earlier = upstream.requests[-1]["input"][2]
    assert (earlier["content"][0]["text"], "id" in earlier) == (GROUNDED_SHOWN, False)


def test_langchain_runs_a_rag_chain_whole_and_streaming(llm):
    system = SYSTEM.format("{context}")
    chain = ChatPromptTemplate([("system", system), ("human", "{question}")]) | llm
    given = {"context": PASSAGE, "question": HOURS}
    assert chain.invoke(given).text == GROUNDED_SHOWN
    assert "".join(piece.text for piece in chain.stream(given)) == GROUNDED_SHOWN


@pytest.mark.parametrize("stream", [False, True])
def test_langchain_runs_a_tool_loop(llm, stream):
    @tool
    def search(query: str) -> str:
        """Find passages."""
        return PASSAGE

    messages = [SystemMessage(AGENT[0]["content"]), HumanMessage(HOURS)]
    asking = llm.bind_tools([search])
    call = asking.invoke(messages, stream=stream)
    assert (call.text, call.tool_calls[0]["args"]) == ("", {"query": "hours"})
    messages += [call, search.invoke(call.tool_calls[0])]
    assert asking.invoke(messages, stream=stream).text == GROUNDED_SHOWN


def test_langchain_sees_the_verdict_and_an_overflow(llm, upstream):
    llm.include_response_headers = True
    assert llm.invoke(RAG).response_metadata["headers"]["x-claimsieve-kept"] == "2/3"
    said = {"type": "exceed_context_size_error", "message": "It exceeds the context size."}
    upstream.script = lambda _: Raw(json.dumps({"error": said}).encode(), 400)
    with pytest.raises(ContextOverflowError):
        llm.invoke(RAG)
