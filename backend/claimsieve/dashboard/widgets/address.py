"""The browser's address, which owns every choice of what to look at.

Streamlit keeps a control and the address in step when the control is bound to it. The helpers
here cover what a bound control cannot do.
"""

import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import streamlit as st

# Streamlit would write each changed key as an entry of the history, and Back would then meet
# half of a change. So the browser makes one entry, and Streamlit follows it as it follows Back.
_JUMP = """
export default function ({ data }) {
  if (window.lastJump === data.token) return;
  window.lastJump = data.token;
  const kept = [...new URLSearchParams(location.search)].filter(([key]) => data.kept.includes(key));
  history.pushState({}, "", `?${new URLSearchParams([...Object.entries(data.values), ...kept])}`);
  dispatchEvent(new PopStateEvent("popstate"));
}
"""
# Streamlit would add the settings to a link that already holds them, and a reload then takes
# neither. So a link is followed in the same way.
_FOLLOW_LINKS = """<script>
window.followLink ??= (event) => {
  const link = event.target.closest("a[data-testid=stPageLink-NavLink]");
  if (!link) return;
  event.stopPropagation();
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState({}, "", link.href);
  dispatchEvent(new PopStateEvent("popstate"));
};
addEventListener("click", followLink, true);
</script>"""


def in_address(key: str) -> str:
    """Read a value that stays in the address from page to page, and has no control of its own.

    A callback changes it through `st.session_state[key]`.
    """
    return st.text_input(f"The address's {key}", key=key, bind="query-params")


def picker(
    label: str,
    options: Sequence[str],
    current: str,
    on_pick: Callable[[str], None],
    name_of: Callable[[str], str] = str,
    disabled: bool = False,
) -> None:
    """Draw a list that shows a value of the address and reports a choice, but owns nothing."""
    # Each value gets a list of its own, which opens on it. A value written into a list would be
    # lost if the page ran again before the browser had drawn that list.
    key = f"picked-{label}-{current}"
    picked = st.selectbox(
        label,
        options,
        options.index(current),
        format_func=name_of,
        key=key,
        on_change=lambda: on_pick(st.session_state[key]),
        disabled=disabled,
    )
    # After a restart, an open tab's first choice begins a new session, which runs no callback.
    drawn: set[str] = st.session_state.setdefault("pickers", set())
    if key not in drawn:
        drawn.add(key)
        if picked != current:
            st.session_state["missed-pick"] = partial(on_pick, picked)
            st.rerun()


def make_missed_pick() -> None:
    """Stand in for a picker's callback, and so before any control is drawn."""
    if pick := st.session_state.pop("missed-pick", None):
        pick()


def jump(values: dict[str, str], kept: Iterable[str]) -> None:
    """Go to an address with these `values`, and with only the tabs and `kept` keys of this one."""
    tabs = st.session_state.get("tabs", ())
    st.session_state["jump"] = {"values": values, "kept": [*kept, *tabs], "token": uuid.uuid4().hex}


def follow_jumps_and_links() -> None:
    st.html(_FOLLOW_LINKS, unsafe_allow_javascript=True)
    if asked := st.session_state.get("jump"):
        st.components.v2.component("jump", js=_JUMP)(key="jumping", data=asked)


def choose_tab(key: str, titles: Iterable[str], default: str | None = None) -> str:
    """Draw a row of tabs. Unlike with `st.tabs`, the page draws only the chosen one."""
    st.session_state.setdefault("tabs", set()).add(key)
    options = list(titles)
    return st.segmented_control(
        key.capitalize(),
        options,
        default=default or options[0],
        required=True,
        key=key,
        bind="query-params",
        label_visibility="collapsed",
    )
