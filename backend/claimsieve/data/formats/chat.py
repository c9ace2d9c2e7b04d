"""Chat logs: each assistant reply answers what the user wrote just before it."""

from collections.abc import Iterator
from typing import Any

from claimsieve.errors import ClaimSieveError


def _part_text(part: str | dict[str, Any]) -> str | None:
    return part if isinstance(part, str) else part.get("text")


def _text(content: str | list[str | dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_part_text, content)))
    return content or ""


def read(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    question, answered, exchanges = "", False, []
    for message in record["messages"]:
        role, text = message["role"].strip().lower(), _text(message.get("content"))
        if role == "user" and text:
            question = f"{question}\n{text}" if question and not answered else text
            answered = False
        elif role == "assistant" and question and text.strip():
            exchanges.append((question, text))
            answered = True
    if not exchanges:
        raise ClaimSieveError("`messages` has no user message followed by an assistant reply")
    for turn, (asked, reply) in enumerate(exchanges, 1):
        name = record.get("id")
        yield {
            "id": f"{name}-{turn}" if name is not None and len(exchanges) > 1 else name,
            "question": asked,
            "text": reply,
            "group": record.get("group"),
            "origin": {"model": {"name": record["model"]}} if record.get("model") else None,
        }
