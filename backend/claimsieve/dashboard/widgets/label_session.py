"""The labeller in the browser, and the session that it talks to."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from claimsieve.dashboard.views.answer import sources_content
from claimsieve.dashboard.views.typeset import typeset
from claimsieve.dashboard.widgets.components import component
from claimsieve.data.answers import Answer
from claimsieve.data.labels import MODEL_LABELLED
from claimsieve.datasets.answer_file import read_answers
from claimsieve.datasets.label_session import LabelSession, Sheet, labelling_order
from claimsieve.datasets.library import DatasetVersion, imported_path
from claimsieve.errors import ClaimSieveError

_LABELLER = component("labeller", "sources.js")
_LOOK_EVERY_SECONDS = 3
_MOST_LISTED = 100
_PICKING = "Mark each false sentence, then press A to confirm the rest as true."


def _version(dataset: str) -> tuple[int, int, int]:
    file = imported_path(dataset).stat()
    return file.st_ino, file.st_mtime_ns, file.st_size


@st.cache_resource(max_entries=2)
def _parsed_lines(owner: str) -> dict[bytes, Answer]:
    """Each line that was read of one version of a dataset, for all tabs."""
    return {}


@st.cache_resource(max_entries=2, show_spinner="Reading the answers…")
def _imported(dataset: str, version: tuple[int, int, int]) -> list[Answer]:
    known = _parsed_lines(DatasetVersion.of(dataset).owner)
    return labelling_order(read_answers(imported_path(dataset), known))


@st.fragment(run_every=_LOOK_EVERY_SECONDS)
def await_answers(dataset: str) -> None:
    """Draw the page again once the dataset has changed, as when a server records an answer."""
    known, _ = st.session_state[f"labelling-{dataset}"]
    if not imported_path(dataset).exists() or _version(dataset) != known:
        st.rerun()


def open_session(dataset: str) -> tuple[LabelSession, int]:
    """This tab's session, and how many answers it leaves out because they are blank."""
    version = _version(dataset)
    key = f"labelling-{dataset}"
    answers = _imported(dataset, version)
    known, session = st.session_state.get(key, (None, None))
    if known != version:
        readable = [a for a in answers if any(claim.text.strip() for claim in a.claims)]
        if not readable:
            raise ClaimSieveError(
                "Every answer of this dataset is blank: there is nothing to label."
            )
        session = session.continued(readable) if session else LabelSession(dataset, readable)
        st.session_state[key] = (version, session)
    return session, len(answers) - len(session.originals)


def _standing(sheet: Sheet) -> tuple[str, str]:
    answer = sheet.answer
    if not sheet.is_begun:
        return "muted", f"Not labelled yet. {_PICKING if answer.context else ''}"
    about = (
        "each step" if answer.labelling.about == "steps" else "the final answer only, not its steps"
    )
    credit = f"Labelled by: {answer.labelling.by or 'not stated'}. The labels are about {about}."
    if not sheet.is_finished:
        left = ", ".join(str(position + 1) for position in sheet.to_judge)
        todo = f"Still to judge: {left}." if left else "At least one claim needs True or False."
        how = _PICKING if answer.context else credit
        return "muted", f"Half-labelled: what is not judged counts as false. {todo} {how}"
    if MODEL_LABELLED in (answer.labelling.by or ""):
        keys = "A" if answer.context else "A or E"
        return "warning", f"{credit} They stay marked so until you press {keys}."
    return "muted", credit


def show_labeller(session: LabelSession, sheet: Sheet, sheets: Sequence[Sheet]) -> None:
    answer = sheet.answer
    key = f"labeller-{session.dataset}".replace("_", ".")

    def act() -> None:
        # The dataset may have been replaced or removed since this was drawn.
        batch = st.session_state[key].get("batch")
        if batch and imported_path(session.dataset).exists():
            with suppress(ClaimSieveError):  # The page meets the same error, and shows it.
                open_session(session.dataset)[0].handle(batch)

    claims = [
        {
            "html": typeset(claim.text),
            "text": claim.text,
            "parents": claim.parents,
            "label": claim.label,
            "is_open": position in sheet.to_judge,
        }
        for position, claim in enumerate(answer.claims)
    ]
    unfinished = [
        {"id": each.answer.id, "title": f"{number}. {each.answer.question[:80]}"}
        for number, each in enumerate(sheets, 1)
        if each.is_half_labelled
    ]
    data = {
        "number": session.place + 1,
        "count": len(sheets),
        "unfinished": unfinished[:_MOST_LISTED],
        "id": answer.id,
        "token": sheet.token,
        "revision": sheet.revision,
        "handled": session.handled,
        "conflict": session.met_conflict,
        "messages": [_standing(sheet), ("warning", session.problem), ("muted", session.remark)],
        "history": [(turn.role, typeset(turn.content)) for turn in answer.history],
        "sources": sources_content(answer),
        "question": typeset(answer.question),
        "claims": claims,
        "start": next(iter(sheet.to_judge), 0),
    }
    _LABELLER(key=key, data=data, on_batch_change=act)
