"""What the user has typed, which outlives a change of page and a reload, and the model's boxes.

The tab's draft is the one owner of typed text. A box reports each change to the draft, and takes
its first value from it. The server never writes into a box, so it cannot erase newer text.
"""

import uuid
from typing import Any

import streamlit as st
from pydantic import BaseModel, Field, TypeAdapter
from rich.filesize import decimal

from claimsieve.dashboard.jobs.ask import Ask, Inspect
from claimsieve.dashboard.widgets.job_progress import awaited
from claimsieve.dashboard.widgets.text import notice, warn_once
from claimsieve.errors import ClaimSieveError, Note
from claimsieve.models.choice import ModelChoice, is_downloaded
from claimsieve.store.cache import Cache


class Draft(BaseModel):
    """It is too long for the address, which holds only its `key`."""

    key: str = Field(default_factory=lambda: uuid.uuid4().hex)
    boxes: dict[str, str | int | None] = {}
    # The last request of each form.
    sent: dict[str, Ask] = {}


# A dashboard that is started again may have another device.
_THIS_START = uuid.uuid4().hex
_DRAFTS = Cache("drafts", TypeAdapter(Draft))


def draft() -> Draft:
    if "draft" not in st.session_state:
        key = st.session_state["form"]
        stored = _DRAFTS.get(key) if key.isalnum() else None
        st.session_state["draft"] = stored or Draft()
    found: Draft = st.session_state["draft"]
    return found


def save_draft() -> None:
    _DRAFTS.put(draft().key, draft())


def name_draft() -> None:
    """Put the draft's key in the address, from a callback."""
    if st.session_state["form"] != draft().key:
        st.session_state["form"] = draft().key


def branch_draft() -> None:
    """Go on under a new key, from a callback, so that an earlier address keeps its answer."""
    draft().key = uuid.uuid4().hex
    save_draft()
    name_draft()


def fill(name: str, value: str) -> None:
    """Replace a box by a new one that holds `value`, from a callback."""
    st.session_state[f"edition-{name}"] = uuid.uuid4().hex
    _keep(name, value)


def _keep(name: str, value: str | int | None) -> None:
    draft().boxes[name] = value
    save_draft()
    name_draft()


def _keep_address(name: str) -> None:
    """A refused address may hold a password, so it stays in its box alone."""
    try:
        _keep(name, ModelChoice(server=st.session_state[name].strip()).server)
    except ClaimSieveError:
        _keep(name, "")


def kept(name: str, default: str | None = "") -> dict[str, Any]:
    """Give the arguments that tie a text or number box to the draft."""
    key = name + st.session_state.get(f"edition-{name}", "")
    return {
        "value": draft().boxes.get(name, default),
        "key": key,
        "on_change": lambda: _keep(name, st.session_state[key]),
    }


def kept_choice(label: str, name: str, options: list[str], **more: Any) -> str | None:
    """Draw a list that is tied to the draft, with nothing chosen at first."""
    arguments = kept(name, None)
    value = arguments.pop("value")
    if value and more.get("accept_new_options"):
        options = list(dict.fromkeys([*options, value]))
    index = options.index(value) if value in options else None
    chosen: str | None = st.selectbox(label, options, index, **arguments, **more)
    return chosen


def choose_model(
    default: str, form: str, label: str = "Model", takes_server: bool = True
) -> ModelChoice:
    """Draw the boxes that name a model. An empty name means `default`."""
    server = ""
    with st.container(horizontal=True):
        name = st.text_input(
            label,
            placeholder=default,
            help="A Hugging Face id, a folder, or the name on the server.",
            **kept(f"{form}-model"),
        )
        if takes_server:
            arguments = kept(f"{form}-server")
            arguments["on_change"] = lambda: _keep_address(f"{form}-server")
            server = st.text_input(
                "Server address (optional)",
                placeholder="http://localhost:8000/v1",
                help="Any OpenAI-compatible endpoint. It gets the key in CLAIMSIEVE_API_KEY only "
                "if CLAIMSIEVE_SERVER holds the same address.",
                **arguments,
            )
    return ModelChoice(name.strip() or default, server.strip() or None)


def show_model_facts(choice: ModelChoice, role: str) -> bool:
    """Say where a model runs and what it costs. Return whether all that is on the page yet."""
    if choice.server:
        notice(f"{role}: {choice.name} on the server; nothing to download.", "quiet")
        return True
    is_here = is_downloaded(choice)
    stored = "already here" if is_here else "downloaded on first use"
    line = st.container()
    task = Inspect(choice=choice, visit=f"{_THIS_START} {is_here}")
    facts = awaited(task, key=role, is_quiet=True)
    with line:
        if facts is None:
            notice(f"{role}: {choice.name}, {stored}. Checking where it will run…", "quiet")
            return False
        size = decimal(facts.download_bytes) if facts.download_bytes else "size unknown"
        where = "the CPU" if facts.device == "cpu" else f"the GPU ({facts.device})"
        notice(f"{role}: {choice.name} on {where}, {facts.precision}; {size}, {stored}.", "quiet")
        if facts.why_on_cpu:
            warn_once([Note(facts.why_on_cpu)])
    return True
