const ACTIONS = [
  ["a", "all true", "All true"],
  ["e", "first error", "First error here"],
  ["t", "true", "True"],
  ["f", "false", "False"],
  ["u", "unknown", "Unknown"],
  ["s", "split", "Split"],
  ["m", "merge", "Merge with next"],
  ["z", "undo", "Undo"],
  ["p", "previous", "Previous"],
  ["n", "next", "Next"],
];

// Actions wait their turn, so fast typing loses none. Those meant for another answer are dropped.
function sendNext(view) {
  if (view.waiting) return;
  view.queue = view.queue.filter((action) => action.id === view.data.id || action.kind === "undo");
  const action = view.queue.shift();
  if (!action) return;
  view.waiting = `${Date.now()}-${Math.random()}`;
  view.send("action", { ...action, revision: view.data.revision, number: view.waiting });
}

function act(view, kind, extra = {}) {
  if (!view.data.claims.length && !["next", "previous", "undo"].includes(kind)) return;
  if (kind === "split" && !("character" in extra)) return askWhereToSplit(view);
  view.queue.push({ kind, id: view.data.id, position: view.focus, ...extra });
  if (["true", "false", "unknown"].includes(kind)) moveFocus(view, view.focus + 1);
  sendNext(view);
}

function moveFocus(view, position) {
  view.focus = Math.max(0, Math.min(view.rows.length - 1, position));
  view.rows.forEach((row, index) => row.classList.toggle("focused", index === view.focus));
  view.rows[view.focus]?.scrollIntoView({ block: "nearest" });
}

function askWhereToSplit(view) {
  const area = Object.assign(make("textarea", ""), { value: view.data.claims[view.focus].text });
  const hint = make("div", "muted", "Put the cursor where the claim should split, then press Enter. Escape cancels.");
  view.rows[view.focus].querySelector(".text").replaceChildren(area, hint);
  area.onbeforeinput = (event) => event.preventDefault();
  area.onkeydown = (event) => {
    // Python counts characters where JavaScript counts UTF-16 units.
    if (event.key === "Enter") act(view, "split", { character: [...area.value.slice(0, area.selectionStart)].length });
    if (event.key === "Enter" || event.key === "Escape") draw(view);
  };
  area.focus();
}

function claimRow(view, claim, position) {
  const parents = Object.assign(make("input", "parents"), { value: claim.parents.map((p) => p + 1).join(", "), placeholder: "nothing" });
  parents.onkeydown = (event) => event.key === "Enter" && parents.blur();
  parents.onchange = () => act(view, "edges", { position, parents: (parents.value.match(/\d+/g) ?? []).map((n) => n - 1) });
  const row = make("div", "claim", make("b", "", String(position + 1)), typeset("text", claim.html),
    make("label", "muted", "relies on ", parents), labelBadge(claim.label));
  row.onclick = () => moveFocus(view, position);
  return row;
}

function draw(view) {
  view.rows = view.data.claims.map((claim, position) => claimRow(view, claim, position));
  const tools = ACTIONS.map(([key, kind, title]) => button(() => act(view, kind), title, make("kbd", "", key.toUpperCase()), title));
  view.root.dataset.answer = view.data.id;
  view.root.replaceChildren(make("div", "tools", ...tools), typeset("question", view.data.question), ...view.rows);
  moveFocus(view, view.focus);
}

function onKey(view, event) {
  if (!view.root.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.composedPath()[0].matches?.("input, textarea, [role=slider]")) return;
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  const action = ACTIONS.find(([key]) => key === event.key.toLowerCase());
  if (step) moveFocus(view, view.focus + step);
  // A held key would label answers that nobody has read.
  else if (action && !event.repeat) act(view, action[1]);
  else return;
  event.preventDefault();
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!parentElement.view) {
    parentElement.view = { root: parentElement.appendChild(make("div", "root")), queue: [], focus: 0 };
  }
  const view = parentElement.view;
  const isNew = view.data?.id !== data.id;
  const changed = isNew || view.data.revision !== data.revision;
  Object.assign(view, { data, send: setTriggerValue, focus: isNew ? 0 : view.focus });
  if (changed) draw(view);
  if (view.waiting === data.handled) view.waiting = null;
  sendNext(view);
  view.listener ??= (event) => onKey(view, event);
  document.addEventListener("keydown", view.listener);
  return () => document.removeEventListener("keydown", view.listener);
}
