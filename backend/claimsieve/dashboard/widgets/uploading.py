"""Uploaded files as a dataset, with controls that say how to read them."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from claimsieve.dashboard.views.wording import in_page_words
from claimsieve.dashboard.widgets.text import notice, table
from claimsieve.data.answers import Dataset
from claimsieve.data.opening import file_kind, unpacked_name
from claimsieve.data.reading import read_files
from claimsieve.data.roles import Roles
from claimsieve.data.sheets import SEPARATORS, TABLE_KINDS, WORKBOOK_KINDS, Shape
from claimsieve.data.sources import JSON_KINDS, PARQUET_KINDS
from claimsieve.errors import ClaimSieveError, collected_warnings
from claimsieve.filters.label_checks import warn_of_leaks
from claimsieve.hashing import digest

_MAPPING = "Which column holds what?"
_ROLES = {
    "question": "Question",
    "answer": "Whole answer",
    "claim": "Or claims",
    "label": "Label (yes = right)",
    "wrong": "Or label (yes = wrong)",
    "reference": "Reference answer",
    "context": "Context",
    "samples": "Samples",
    "group": "Group",
    "id": "Answer id",
    "step": "Step number",
    "parents": "Relies on",
    "model": "Model",
    "spans": "False spans",
}
_ROLES_A_ROW = 4
_ANSWERS_SHOWN = 20
_CLAIMS_SHOWN = 200


@dataclass(frozen=True)
class _Reading:
    key: str
    roles: Roles
    dataset: Dataset | None
    error: str | None
    warnings: list[str]


def _read(
    uploads: Sequence[UploadedFile], chosen: dict[str, str], shape: Shape, key: str
) -> _Reading:
    roles = Roles(dict(chosen), f"“{_MAPPING}” below")
    dataset = None
    error = None
    with tempfile.TemporaryDirectory() as folder, collected_warnings() as notes:
        paths = []
        for number, upload in enumerate(uploads):
            # The browser states the name, so only its ending reaches the disk.
            ending = "".join(Path(upload.name).suffixes[-2:])[-20:]
            paths.append(Path(folder, f"{number}-upload{ending}"))
            paths[-1].write_bytes(upload.getvalue())
        try:
            dataset = read_files(paths, roles, shape)
            warn_of_leaks(dataset)
        except ClaimSieveError as problem:
            error = in_page_words(problem)

    def worded(message: str) -> str:
        for path, upload in zip(paths, uploads, strict=True):
            message = message.replace(str(path), upload.name)
        return message

    return _Reading(
        key,
        roles,
        dataset,
        error and worded(error),
        [worded(in_page_words(note)) for note in notes],
    )


def _choose(chosen: dict[str, str], role: str, key: str) -> None:
    name = st.session_state[key] or ""
    for other in [other for other in chosen if name and chosen[other] == name]:
        del chosen[other]
    if role in ("label", "wrong"):  # The labels come from one column.
        chosen.pop("wrong" if role == "label" else "label", None)
    chosen[role] = name


def _map_columns(reading: _Reading, chosen: dict[str, str]) -> None:
    """Each box shows what the last reading used, and only a change counts as a choice."""
    used = {role: name for name, role in reversed(reading.roles.used.items())} | chosen
    if used.get("label") == used.get("wrong"):  # Its name says that a yes means wrong.
        used.pop("label", None)
    names = list(filter(None, dict.fromkeys([*reading.roles.seen, *used.values()])))
    rows = range(0, len(_ROLES), _ROLES_A_ROW)
    places = [place for _ in rows for place in st.columns(_ROLES_A_ROW)]
    for (role, title), place in zip(_ROLES.items(), places, strict=False):
        key = f"column-{role}-{reading.key}"
        place.selectbox(
            title,
            names,
            names.index(used[role]) if used.get(role) else None,
            placeholder="None",
            accept_new_options=True,
            key=key,
            on_change=_choose,
            args=(chosen, role, key),
        )


def _shape_controls(kinds: set[str], files: str) -> None:
    is_text = bool(kinds & {*TABLE_KINDS, ".txt"} - set(WORKBOOK_KINDS))
    if is_text or kinds & set(WORKBOOK_KINDS):
        places = iter(st.columns(_ROLES_A_ROW))
        if is_text:
            next(places).selectbox(
                "Separator", SEPARATORS, None, key=f"separator-{files}", placeholder="Automatic"
            )
        next(places).number_input(
            "Header row", 1, value=None, key=f"header-{files}", placeholder="Automatic"
        )


def _preview(dataset: Dataset) -> None:
    claims = sum(len(answer.claims) for answer in dataset)
    features = {name for answer in dataset for claim in answer.claims for name in claim.features}
    summary = (
        f"{len(dataset):,} answers, {claims:,} claims; {len(dataset.labelled):,} answers have "
        f"labels. Features in the file: {', '.join(sorted(features)) or 'none'}."
    )
    if sourced := sum(bool(answer.context) for answer in dataset):
        summary += (
            f" {sourced:,} answers have sources. A model reads each claim against them "
            "when a filter is first trained."
        )
    notice(summary)
    rows = []
    for answer in dataset[:_ANSWERS_SHOWN]:
        for number, claim in enumerate(answer.claims, 1):
            rows.append(
                {
                    "Answer": answer.id if number == 1 else "",
                    "Question": shorten(answer.question, 300) if number == 1 else "",
                    "No.": number,
                    "Claim": claim.text,
                    "Relies on": ", ".join(str(parent + 1) for parent in claim.parents),
                    "Label": {True: "true", False: "false", None: ""}[claim.label],
                }
            )
    with st.container(key="preview"):
        table(rows[:_CLAIMS_SHOWN])
    if (shown := min(len(rows), _CLAIMS_SHOWN)) < claims:
        notice(f"The table shows the first {shown:,} of {claims:,} claims. All are saved.", "quiet")


def empty_upload_box() -> None:
    """Call this from a callback, once the files are saved, or the next upload would join them."""
    st.session_state["upload-box"] = st.session_state.get("upload-box", 0) + 1


def uploaded_dataset(on_change: Callable[[], None] | None = None) -> Dataset | None:
    """The answers of the uploaded files, under the first file's name, once they can be read."""
    uploads = st.file_uploader(
        "A table, a chat log or JSON. For a batch, give its input and its output together.",
        [*JSON_KINDS, *TABLE_KINDS, ".txt", *PARQUET_KINDS, ".gz"],
        accept_multiple_files=True,
        key=f"upload-{st.session_state.get('upload-box', 0)}",
        on_change=on_change,
    )
    if not uploads:
        st.session_state.pop("upload-reading", None)
        notice(
            "The simplest file is a CSV with a “question” column and an “answer” column. It "
            "stays on this machine.",
            "quiet",
        )
        return None
    files = digest([upload.file_id for upload in uploads])
    chosen: dict[str, str] = st.session_state.setdefault(f"columns-{files}", {})
    separator = SEPARATORS.get(st.session_state.get(f"separator-{files}") or "")
    shape = Shape(separator, st.session_state.get(f"header-{files}"))
    key = digest(files, chosen, shape)
    reading: _Reading | None = st.session_state.get("upload-reading")
    if reading is None or reading.key != key:
        with st.spinner("Reading…"):
            reading = st.session_state["upload-reading"] = _read(uploads, chosen, shape, key)
    # One container, so that the controls below keep their place and state whatever is said here.
    with st.container():
        if reading.error:
            notice(reading.error, "error")
        elif reading.roles.account:
            notice(reading.roles.account, "quiet")
        for warning in reading.warnings:
            notice(warning, "warning")
    with st.expander(_MAPPING, expanded=bool(reading.error or chosen or any(shape))):
        _shape_controls({file_kind(Path(upload.name)) for upload in uploads}, files)
        _map_columns(reading, chosen)
    if reading.dataset is None:
        return None
    _preview(reading.dataset)
    return Dataset(reading.dataset.answers, unpacked_name(Path(uploads[0].name)).stem)
