"""Chat logs: each assistant reply answers the user message before it."""

from collections.abc import Iterator
from typing import Any

from claimsieve.errors import ClaimSieveError


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content or ""


def read(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    question, exchanges = None, []
    for message in record["messages"]:
        role, text = message["role"].strip().lower(), _text(message.get("content"))
        if role == "user" and text:
            question = text
        elif role == "assistant" and question is not None and text.strip():
            exchanges.append((question, text))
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
