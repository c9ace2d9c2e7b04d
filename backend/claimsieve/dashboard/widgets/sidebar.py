"""The choices that all pages share: a dataset, and one control for each field of `FitSpec`."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import Field, dataclass, fields, replace
from typing import Any, Literal, get_args, get_origin

import streamlit as st

from claimsieve.conformal.guarantees import GUARANTEES, Guarantee, Promise
from claimsieve.dashboard.jobs.analyses import Outline, Read
from claimsieve.dashboard.jobs.runs import Run, saved_runs
from claimsieve.dashboard.views.wording import TERMS, name_of, run_sentence
from claimsieve.dashboard.widgets.address import (
    follow_jumps_and_links,
    in_address,
    jump,
    make_missed_pick,
    picker,
)
from claimsieve.dashboard.widgets.text import notice
from claimsieve.datasets.library import Snapshot, catalogue_entry, dataset_names
from claimsieve.errors import ClaimSieveError
from claimsieve.evaluation.analysis import ALPHAS
from claimsieve.features.registry import VETO
from claimsieve.scorers.registry import METHODS, method_of, why_unavailable
from claimsieve.spec import FitSpec
from claimsieve.text.display import Doubtful

DEFAULT_DATASET = "word-problems"
# A dataset is offered those of these that it can use, and its own columns and saved runs.
OFFERED_METHODS = (*(name for name in METHODS if ":" not in name), "cf:claim_index")

# The settings at the top of the sidebar. DCF's are on the Train page, and all others under More.
_PROMINENT = ("method", "promise", "doubtful", "alpha", "confidence")
# A saved run brings how it was trained, and takes these from the sidebar.
_PROMISED = ("alpha", "promise", "confidence", "per_group", "per_model", "choose", "trust_labels")
# The keys of the address that mean the same on any dataset.
_PORTABLE = ("alpha", "promise", "sure", "confidence", "goal", "seed", "form")
_LABELS = {
    "alpha": "α, the accepted chance of an error",
    "per_group": "Calibrate each group",
    "per_model": "Calibrate each model",
    "choose": "Choose among samples",
    "trust_labels": "Trust the labels",
    "goal": "Train to keep most",
    "without": "Features to leave out",
    "ancestor_weights": "Ancestors combine by",
}
_DOUBTFUL = {"mark": "Marked as unverified", "omit": "Left out"}
# The least value, the most, and the step.
_SLIDERS = {
    "alpha": (float(ALPHAS[0]), float(ALPHAS[-1]), 0.01),
    "temperature": (0.02, 1.0, 0.02),
    "rank_window": (0.5, 8.0, 0.5),
    "steps": (20, 500, 20),
}


def is_read_only() -> bool:
    return os.environ.get("CLAIMSIEVE_READ_ONLY", "").lower() not in ("", "0", "false", "no")


def is_turned_off(what: str) -> bool:
    """Return whether the dashboard is read-only, and if so, say that `what` is turned off."""
    if is_read_only():
        notice(f"This dashboard is shared read-only, so {what} is turned off.")
    return is_read_only()


@dataclass(frozen=True)
class Settings:
    """`method` is one of `methods`, the names that pages show. A saved run has its own."""

    dataset: str
    method: str
    methods: tuple[str, ...]
    shared: FitSpec
    runs: Mapping[str, Run]
    has_sources: bool

    @property
    def doubtful(self) -> Doubtful:
        """How the filter is fitted to show a doubtful claim."""
        return self.spec.with_doubtful(self.has_sources).doubtful or "omit"

    @property
    def alpha(self) -> float:
        return self.shared.alpha

    @property
    def guarantee(self) -> Guarantee:
        return self.shared.guarantee

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot.of(self.dataset)

    @property
    def spec(self) -> FitSpec:
        return self.spec_of(self.method)

    def spec_of(self, method: str) -> FitSpec:
        """A saved run brings how it was trained. What is promised comes from the sidebar."""
        if method not in self.runs:
            return replace(self.shared, method=method)
        return replace(self.runs[method].spec, **{n: getattr(self.shared, n) for n in _PROMISED})

    @property
    def place(self) -> int:
        """Where α stands among the levels of the stored curves."""
        return round(self.alpha * 100) - 1


def settings() -> Settings:
    chosen: Settings = st.session_state["settings"]
    return chosen


def link(page: str, label: str, icon: str, **more: str) -> None:
    """Link to a page. The link holds the sidebar's settings, as it may open in a new tab."""
    keys = ["dataset", "sure", "form", *(s.name for s in fields(FitSpec) if not s.metadata["dcf"])]
    address = {key: st.query_params.get_all(key) for key in keys if key in st.query_params}
    st.page_link(f"pages/{page}.py", label=label, icon=icon, query_params={**address, **more})


def use_method(method: str) -> None:
    """Change the method, from a callback."""
    st.session_state["method"] = "" if method == FitSpec.method else method


def leave_out(names: list[str]) -> None:
    """Add to the features that are left out, from a callback."""
    st.session_state["without"] = sorted({*st.session_state["without"], *names})


def open_dataset(name: str, keep_method: bool = False) -> None:
    """Change the dataset, from a callback. Whatever it may be unable to use is left behind."""
    outline = Read(snapshot=Snapshot.of(name)).stored() if keep_method else None
    is_portable = outline is not None and st.session_state["method"] in _methods("", outline, {})
    jump({"dataset": name}, [*_PORTABLE, "method"] if is_portable else _PORTABLE)


def _label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def control(setting: Field[Any], disabled: bool = False, names: tuple[str, ...] = ()) -> Any:
    """Draw the control that suits a setting's type. One that takes a list offers `names`."""
    label = _label(setting.name)
    default: Any = setting.default
    common: dict[str, Any] = {
        "key": setting.name,
        "bind": "query-params",
        "help": TERMS.get(setting.name, setting.metadata["meaning"]),
        "disabled": disabled,
    }
    if setting.type is bool:
        return st.checkbox(label, default, **common)
    if get_origin(setting.type) is Literal:
        choices = get_args(setting.type)
        return st.radio(label, choices, choices.index(default), horizontal=True, **common)
    if get_origin(setting.type) is tuple:
        # Streamlit would drop a name that is not offered, as before the dataset is read.
        asked = [*st.session_state.get(setting.name, ()), *st.query_params.get_all(setting.name)]
        offered = list(dict.fromkeys([*names, *asked]))
        return st.multiselect(label, offered, placeholder="None", **common)
    if setting.name in _SLIDERS:
        least, most, step = _SLIDERS[setting.name]
        return round(st.slider(label, least, most, default, step, **common), 2)
    return st.number_input(label, type(default)(0), value=default, **common)


def _choose_dataset(asked: str) -> str:
    names = dataset_names()
    dataset = asked if asked in names else DEFAULT_DATASET
    picker("Dataset", names, dataset, lambda name: open_dataset(name, keep_method=True))
    if asked and asked != dataset:
        notice(f"No dataset is called {asked!r}, so this is {DEFAULT_DATASET}.", "warning")
    elif entry := catalogue_entry(dataset):
        notice(f"{entry.description}.", "quiet")
    else:
        notice("Your own answers.", "quiet")
    return dataset


def _methods(asked: str, outline: Outline | None, runs: Mapping[str, Run]) -> tuple[str, ...]:
    scores = outline.scores if outline else []
    offered = [
        name
        for name in OFFERED_METHODS
        if not (outline and why_unavailable(FitSpec(method=name), outline.families))
    ]
    names = [*offered, *runs, *(f"{way}:{s}" for s in scores for way in ("trust", "risk"))]
    with contextlib.suppress(ClaimSieveError):
        method_of(asked)
        names.append(asked)
    return tuple(dict.fromkeys(names))


def _choose_promise(is_idle: bool) -> dict[str, Any]:
    promise = st.radio(
        "Promise",
        list(GUARANTEES),
        captions=("Judge each claim", "Show whole answers, or none"),
        key="promise",
        bind="query-params",
        disabled=is_idle,
        help=f"{TERMS['claims']}\n\n{TERMS['shown']}",
    )
    alpha = control(next(each for each in fields(FitSpec) if each.name == "alpha"), is_idle)
    st.toggle(
        "High confidence",
        key="sure",
        bind="query-params",
        help=TERMS["confidence"],
        disabled=is_idle,
    )
    return {"promise": promise, "alpha": alpha}


def _choose_doubtful(asked: str, promise: Promise, outline: Outline | None, is_fixed: bool) -> Any:
    """Give None for the dataset's own way, under which its results are stored."""
    usual = FitSpec(promise=promise).with_doubtful(bool(outline and outline.has_sources)).doubtful
    current = asked if asked in _DOUBTFUL else str(usual)

    def use(way: str) -> None:
        st.session_state["doubtful"] = "" if way == usual else way

    if outline is None and asked not in _DOUBTFUL:  # Whether it has sources is not yet known.
        unknown = "Shown as suits the data"
        picker("Doubtful claims are", [unknown], unknown, use, disabled=True)
        return None
    picker("Doubtful claims are", list(_DOUBTFUL), current, use, _DOUBTFUL.__getitem__, is_fixed)
    return None if current == usual else current


def _choose_more(outline: Outline | None, is_idle: bool, is_run: bool) -> dict[str, Any]:
    """Draw the other settings, and say under them which are not at their defaults."""
    applies = {
        "per_group": outline is None or outline.groups > 1,
        "per_model": outline is None or outline.models > 1,
        "choose": outline is not None and outline.can_choose,
    }
    droppable = (*(outline.droppable if outline else ()), VETO)
    chosen: dict[str, Any] = {}
    changes = []
    with st.expander("More"):
        confidence = st.selectbox(
            "Confidence, if on",
            (0.9, 0.95, 0.99),
            1,
            key="confidence",
            bind="query-params",
            disabled=is_idle,
        )
        chosen["confidence"] = confidence if st.session_state["sure"] else None
        for setting in fields(FitSpec):
            name = setting.name
            if name in _PROMINENT or setting.metadata["dcf"]:
                continue
            is_fixed = is_run and name not in _PROMISED
            # A switch that does not apply can still be turned off.
            is_on = st.session_state.get(name) or name in st.query_params
            is_useless = not applies.get(name, True) and not is_on
            value = chosen[name] = control(setting, is_idle or is_fixed or is_useless, droppable)
            if value and value != setting.default and not is_fixed:
                said = ", ".join(value) if isinstance(value, list) else value
                changes.append(_label(name) if value is True else f"{_label(name)}: {said}")
    if changes:
        notice(f"Set under More: {'; '.join(changes)}.", "quiet")
    return chosen


def draw_sidebar(is_idle: bool = False) -> None:
    """`is_idle` greys out all but the dataset, for a page that uses nothing else."""
    make_missed_pick()
    with st.sidebar:
        with st.container(key="unseen"):
            asked_dataset = in_address("dataset")
            asked_method = in_address("method")
            asked_doubtful = in_address("doubtful")
            in_address("form")
            follow_jumps_and_links()
        st.subheader("ClaimSieve", anchor=False)
        dataset = _choose_dataset(asked_dataset)
        snapshot = Snapshot.of(dataset)
        outline = Read(snapshot=snapshot).stored()
        runs = {run.title: run for run in saved_runs(lambda _: None) if run.belongs_to(snapshot)}
        methods = _methods(asked_method, outline, runs)
        method = asked_method if asked_method in methods else FitSpec.method
        picker("Method", methods, method, use_method, name_of, is_idle)
        about = run_sentence(runs[method].spec) if method in runs else method_of(method).about
        notice(about, "quiet")
        promised = _choose_promise(is_idle)
        is_run = method in runs
        way = (runs[method].spec.doubtful or "") if is_run else asked_doubtful
        doubtful = _choose_doubtful(way, promised["promise"], outline, is_idle or is_run)
        shared = FitSpec(doubtful=doubtful, **promised, **_choose_more(outline, is_idle, is_run))
    has_sources = bool(outline and outline.has_sources)
    st.session_state["settings"] = Settings(dataset, method, methods, shared, runs, has_sources)
