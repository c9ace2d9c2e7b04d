"""Saving, extending, replacing and removing the user's datasets."""

import re
from collections.abc import Callable
from functools import partial

import streamlit as st

from claimsieve.dashboard.widgets.sidebar import DEFAULT_DATASET, open_dataset, settings
from claimsieve.dashboard.widgets.text import download, notice
from claimsieve.dashboard.widgets.uploading import empty_upload_box
from claimsieve.data.answers import Dataset
from claimsieve.data.native import to_line
from claimsieve.data.writing import claims_as_csv
from claimsieve.datasets.additions import Addition, add_answers, plan_addition, undo_addition
from claimsieve.datasets.library import (
    addition_path,
    catalogue_entry,
    import_dataset,
    imported_names,
    imported_path,
    labels_at_stake,
    load_dataset,
    remove_dataset,
)
from claimsieve.errors import ClaimSieveError

# A change takes a dataset's name, and says what it did.
Change = Callable[[str], str]

_OUTCOME = "keeping-outcome"
# The session's keys for the name of a dataset that waits for a confirmation.
_TO_REPLACE = "to-replace"
_TO_REMOVE = "to-remove"
_TO_EXTEND = "to-extend"


def _lines(dataset: Dataset) -> str:
    return "".join(map(to_line, dataset))


def _store(dataset: Dataset, name: str, replace: bool = False) -> str:
    if not _is_saved(dataset, name):
        import_dataset(dataset, name, replace)
    open_dataset(name)
    empty_upload_box()
    return f"Saved as {name}. Label it next or, if it has labels, deploy a filter."


def _is_saved(dataset: Dataset, name: str) -> bool:
    """A second click finds the same answers already saved, and has nothing to add."""
    return name in imported_names() and imported_path(name).read_bytes() == _lines(dataset).encode()


def _changes(plan: Addition) -> str:
    return (
        f"New answers: {len(plan.new):,}. Stored answers that take the file's labels: "
        f"{len(plan.labelled):,}; its reference: {len(plan.references):,}."
    )


def _add(dataset: Dataset, overwrite: bool, mix: bool, name: str) -> str:
    added = add_answers(name, dataset, overwrite, mix)
    if name != settings().dataset:
        open_dataset(name)
    empty_upload_box()
    return f"Added to {name}. {_changes(added)}"


def _undo(name: str) -> str:
    stay = undo_addition(name)
    kept = f" Answers that stay as they are, as they were labelled since: {stay:,}." if stay else ""
    return f"The last addition to {name} was undone.{kept}"


def _preview_addition(dataset: Dataset, name: str) -> None:
    plan = plan_addition(load_dataset(name), dataset)
    mix = overwrite = False
    if plan.unlike:
        kinds = " and ".join(f"{count:,} {kind}" for kind, count in sorted(plan.kinds.items()))
        notice(
            f"Of the new answers, {kinds}, unlike the dataset's own. A filter that is fitted on "
            "the mix may keep far less, so they are better saved as a dataset of their own.",
            "warning",
        )
        mix = st.checkbox("Add them all the same")
    if differing := list(dict.fromkeys([*plan.differing, *plan.other_references])):
        some = ", ".join(differing[:5]) + (", …" if differing[5:] else "")
        notice(f"Answers with other labels or another reference: {len(differing):,} ({some}).")
        overwrite = st.checkbox("Replace the stored ones with the file's")
    agreed = plan.agreed(overwrite, mix)
    notice(
        f"“{name}” has {plan.known:,} of the file's {len(dataset):,} answers. {_changes(agreed)}"
    )
    with st.container(horizontal=True):
        adding = (partial(_add, dataset, overwrite, mix), name)
        is_idle = agreed == Addition()
        st.button("Confirm the addition", on_click=_apply, args=adding, disabled=is_idle)
        st.button("Cancel", on_click=forget_outcome)


def _remove(name: str) -> str:
    if name in imported_names():
        remove_dataset(name)
    open_dataset(DEFAULT_DATASET)
    return f"Removed {name}."


def forget_outcome() -> None:
    """Take back what was said or asked about the last change."""
    for key in (_OUTCOME, _TO_REPLACE, _TO_REMOVE, _TO_EXTEND):
        st.session_state.pop(key, None)


def _apply(change: Change, name: str) -> None:
    forget_outcome()
    try:
        st.session_state[_OUTCOME] = (change(name), "success")
    except ClaimSieveError as error:
        st.session_state[_OUTCOME] = (error.note, "error")


def _ask(what: str, name: str) -> None:
    forget_outcome()
    st.session_state[what] = name


def _save(dataset: Dataset, name_key: str) -> None:
    name = st.session_state[name_key].strip()
    if name in imported_names() and not _is_saved(dataset, name):
        _ask(_TO_REPLACE, name)
    else:
        _apply(partial(_store, dataset), name)


def _confirm(name: str, verb: str, change: Change) -> None:
    """Ask before a dataset is lost."""
    count = labels_at_stake(name)
    noun = "answer" if count == 1 else "answers"
    lost = f"The labels of {count:,} {noun} go with it" if count else "It has no labels"
    notice(f"{verb} the saved dataset “{name}”? {lost}. This cannot be undone.", "warning")
    with st.container(horizontal=True):
        st.button("Keep it", on_click=forget_outcome)
        st.button(f"{verb} it", on_click=_apply, args=(change, name))
        if verb == "Replace":
            st.button("Add to it instead", on_click=_ask, args=(_TO_EXTEND, name))


def offer_saving(dataset: Dataset) -> None:
    suggested = re.sub(r"[^a-z0-9_]+", "-", dataset.name.lower()).strip("-_")[:56]
    if catalogue_entry(suggested):
        suggested = f"my-{suggested}"
    key = f"name-{suggested}"
    current = settings().dataset
    with (
        st.form("saving", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input("Name", suggested, key=key, width=320)
        st.form_submit_button("Save dataset", type="primary", on_click=_save, args=(dataset, key))
        if current in imported_names():
            st.form_submit_button(f"Add to `{current}`…", on_click=_ask, args=(_TO_EXTEND, current))
    if (name := st.session_state.get(_TO_REPLACE, "")) in imported_names():
        _confirm(name, "Replace", partial(_store, dataset, replace=True))
    if (name := st.session_state.get(_TO_EXTEND, "")) in imported_names():
        _preview_addition(dataset, name)


def show_outcome() -> None:
    with st.container():
        if _OUTCOME in st.session_state:
            notice(*st.session_state[_OUTCOME])


def offer_download_and_removal(name: str) -> None:
    with st.container(horizontal=True):
        label = "Download the current dataset with its labels"
        download(label, lambda: _lines(load_dataset(name)), f"{name}.jsonl")
        download("Labels as CSV", lambda: claims_as_csv(load_dataset(name)), f"{name}.csv")
        if addition_path(name).exists():
            st.button("Undo the last addition", on_click=_apply, args=(_undo, name))
        st.button("Remove…", icon=":material/delete:", on_click=_ask, args=(_TO_REMOVE, name))
    if st.session_state.get(_TO_REMOVE) == name:
        _confirm(name, "Remove", _remove)
