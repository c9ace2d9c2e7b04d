// Reasoning is labelled up to its first error. Beside sources, the false sentences are picked.
const FOR_STEPS = [["a", "all true", "All true"], ["e", "first error", "First error here"]];
const FOR_SOURCES = [["a", "rest true", "The rest is true"]];
const FOR_ALL = [
  ["t", "true", "True"],
  ["f", "false", "False"],
  ["u", "unknown", "Unknown"],
  ["s", "split", "Split"],
  ["m", "merge", "Merge with next"],
  ["z", "undo", "Undo"],
  ["p", "previous", "Previous"],
  ["n", "next", "Next"],
];
const TIMEOUT_MS = 2500;
// Digits that follow each other this closely make one claim's number.
const NUMBER_MS = 700;
const TEXT_BOXES = "input:not([type=checkbox], [type=radio], [type=range]), textarea, [role=option]";

function actionsOf(view) {
  return [...(view.data.sources.length ? FOR_SOURCES : FOR_STEPS), ...FOR_ALL];
}

// One batch is under way at a time, and is sent again until the server echoes its number.
// What is typed meanwhile goes in the next, so neither fast keys nor a reconnect lose anything.
function sendNext(view) {
  if (view.batch || !view.queue.length) return;
  const { id, revision } = view.data;
  view.batch = { number: `${Date.now()}-${Math.random()}`, id, revision, actions: view.queue.splice(0) };
  const send = (attempt) => {
    if (!view.root.isConnected) return;
    view.unsaved.hidden = attempt === 0;
    view.send("batch", { ...view.batch, attempt });
    // Each sending interrupts the server's run, so a slow one is given longer and longer.
    view.timer = setTimeout(send, TIMEOUT_MS * Math.min(attempt + 1, 6), attempt + 1);
  };
  send(0);
}

function acknowledge(view) {
  clearTimeout(view.timer);
  view.batch = null;
  // What waits was meant for a version of the answer that someone else has changed.
  if (view.data.conflict) view.queue = [];
  view.unsaved.hidden = true;
}

// An action names the answer that was on screen, and the server applies it to no other.
function act(view, kind, extra = {}) {
  if (kind === "split" && !("character" in extra)) return askWhereToSplit(view);
  view.typed = null;
  view.queue.push({ kind, token: view.data.token, position: view.focus, ...extra });
  if (["true", "false", "unknown"].includes(kind)) moveFocus(view, view.focus + 1);
  sendNext(view);
}

function moveFocus(view, position, scrolls = true) {
  view.focus = Math.max(0, Math.min(view.rows.length - 1, position));
  view.rows.forEach((row, index) => row.element.classList.toggle("focused", index === view.focus));
  view.sources?.select(view.focus);
  if (scrolls) view.rows[view.focus].element.scrollIntoView({ block: "nearest" });
}

function takeKeys(view) {
  view.root.focus({ preventScroll: true });
}

function askWhereToSplit(view) {
  const position = view.focus;
  const text = view.rows[position].element.querySelector(".text");
  if (!text) return;
  const whole = view.data.claims[position].text;
  const area = Object.assign(make("textarea", ""), { value: whole, ariaLabel: "The claim to split" });
  const editor = make("div", "", area, make("div", "muted", "Put the cursor where the claim should split, then press Enter. Escape cancels."));
  text.replaceWith(editor);
  area.onbeforeinput = (event) => event.preventDefault();
  area.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    // Python counts characters where a text area counts UTF-16 units, and \r\n as one.
    const before = [...area.value.slice(0, area.selectionStart)].length;
    const character = [...whole.match(/\r\n|./gsu).slice(0, before).join("")].length;
    if (event.key === "Enter") act(view, "split", { position, character });
    takeKeys(view);
    editor.replaceWith(text);
  };
  area.focus();
}

function claimRow(view, claim, position) {
  const parents = Object.assign(make("input", "parents"), { placeholder: "nothing" });
  parents.onchange = () => act(view, "edges", { position, parents: parents.value });
  parents.onfocus = () => moveFocus(view, position);
  parents.onkeydown = (event) => {
    if (event.key === "Escape") parents.value = parents.defaultValue;
    if (event.key === "Escape" || event.key === "Enter") takeKeys(view);
  };
  const badge = make("span", "");
  const flip = (event) => event.detail <= 1 && act(view, view.data.claims[position].label === false ? "true" : "false", { position });
  const pick = Object.assign(button(flip, ""), { className: "pick", tabIndex: -1, hidden: !view.data.sources.length });
  const element = make("div", "claim", make("b", "", String(position + 1)), typeset("text", claim.html),
    make("div", "verdict", make("label", "muted", "relies on ", parents), pick, badge));
  element.onclick = () => moveFocus(view, position);
  return { element, parents, badge, pick };
}

function drawTools(view) {
  const actions = actionsOf(view);
  if (view.firstAction === actions[0]) return;
  view.firstAction = actions[0];
  view.tools.replaceChildren(...actions.map(([key, kind, title]) => {
    // The second half of a double click would fall on something that nobody has read.
    const onclick = (event) => {
      if (event.detail <= 1 || kind === "next" || kind === "previous") act(view, kind);
    };
    return button(onclick, title, make("kbd", "", key.toUpperCase()), title);
  }));
}

// The answer's number, which can be typed over, and the answers that were left half-labelled.
function buildPlace(view) {
  const number = Object.assign(make("input", "number"), { inputMode: "numeric", ariaLabel: "Answer number" });
  number.onchange = () => Number.isInteger(+number.value) && +number.value > 0 && act(view, "go", { place: number.value - 1 });
  number.onkeydown = (event) => ["Escape", "Enter"].includes(event.key) && takeKeys(view);
  const [count, list] = [make("span", ""), make("div", "list")];
  const unfinished = make("details", "unfinished", make("summary", "", "Finish half-labelled answers"), list);
  let listed;

  function show(data) {
    if (!number.matches(":focus")) number.value = data.number;
    setText(count, ` of ${data.count}`);
    // It takes its line also when empty, so that the first mark does not move the claims.
    unfinished.style.visibility = data.unfinished.length ? "" : "hidden";
    if (listed === JSON.stringify(data.unfinished)) return;
    listed = JSON.stringify(data.unfinished);
    unfinished.open &&= data.unfinished.length > 0;
    list.replaceChildren(...data.unfinished.map(({ id, title }) => button(() => act(view, "go", { id }), title, title)));
  }

  return { element: make("div", "place", make("label", "", "Answer ", number, count), unfinished), show };
}

function earlierTurns(turns) {
  if (!turns.length) return [];
  const said = turns.map(([role, html]) => make("div", "", make("b", "", role), typeset("text", html)));
  const box = make("details", "history", make("summary", "", "Before the question"), make("div", "turns", ...said));
  return [Object.assign(box, { open: true })];
}

// The claims, beside their sources if they have any.
function claimsAndSources(view) {
  const claims = make("div", "claims", ...view.rows.map((row) => row.element));
  view.sources = view.data.sources.length ? buildSources(view.data.sources, (position) => moveFocus(view, position)) : null;
  return view.sources ? make("div", "beside", claims, view.sources.element) : claims;
}

// Rows are rebuilt only for other claims, so that a save never interrupts typing.
function draw(view) {
  const { data } = view;
  drawTools(view);
  view.place.show(data);
  view.messages.replaceChildren(...data.messages.filter(([, text]) => text).map(([kind, text]) => make("div", kind, text)));
  const content = JSON.stringify([data.token, data.claims.map((claim) => claim.text)]);
  if (content !== view.content) {
    const isNew = view.token !== data.token;
    Object.assign(view, { content, token: data.token, rows: data.claims.map((claim, position) => claimRow(view, claim, position)) });
    view.root.dataset.answer = data.id;
    view.body.replaceChildren(...earlierTurns(data.history), typeset("question", data.question), claimsAndSources(view));
    moveFocus(view, isNew ? data.start : view.focus, !isNew);
    if (isNew && view.root.getBoundingClientRect().top < 0) view.root.scrollIntoView();
  }
  data.claims.forEach((claim, position) => {
    const { parents, badge, pick } = view.rows[position];
    setText(pick, claim.label === false ? "Mark true" : "Mark false");
    badge.replaceChildren(claim.is_open ? make("span", "label open", "to judge") : labelBadge(claim.label));
    parents.defaultValue = claim.parents.map((parent) => parent + 1).join(", ");
    if (!parents.matches(":focus") && !view.batch && !view.queue.length) parents.value = parents.defaultValue;
  });
}

function jumpToClaim(view, { key, timeStamp }) {
  const longer = timeStamp - view.typed?.at < NUMBER_MS ? view.typed.digits + key : key;
  view.typed = { digits: +longer <= view.rows.length ? longer : key, at: timeStamp };
  moveFocus(view, view.typed.digits - 1);
}

function onKey(view, event) {
  if (!view.root.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.composedPath()[0].matches?.(TEXT_BOXES)) return;
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  const action = actionsOf(view).find(([key]) => key === event.key.toLowerCase());
  const isDigit = event.key.length === 1 && "0123456789".includes(event.key);
  if (!step && !action && !isDigit) return;
  // A slider or a radio button that was used last would take the key for itself.
  event.preventDefault();
  event.stopPropagation();
  takeKeys(view);
  if (step) moveFocus(view, view.focus + step);
  else if (isDigit) jumpToClaim(view, event);
  // A held key would label answers that nobody has read.
  else if (!event.repeat) act(view, action[1]);
}

// A list keeps the cursor after a choice, and would then take the labelling keys for a search.
function leaveClosedList(view) {
  if (view.root.isConnected && document.activeElement.matches("[role=combobox]:not([aria-expanded=true])")) takeKeys(view);
}

function buildLabeller(parent) {
  const view = { queue: [], tools: make("div", "tools"), messages: make("div", "messages"), body: make("div", "") };
  view.place = buildPlace(view);
  const waiting = "Not saved yet: the dashboard is not answering. Keep this tab open, and it is saved once the dashboard is back.";
  view.unsaved = Object.assign(make("div", "warning", waiting), { hidden: true, role: "alert" });
  view.root = parent.appendChild(make("div", "root", view.tools, view.place.element, view.unsaved, view.messages, view.body));
  view.root.tabIndex = -1;
  // Streamlit has keys of its own, and cannot tell that a box in a component has the cursor.
  view.root.onkeydown = (event) => {
    if (event.target.matches("input, textarea")) event.stopPropagation();
  };
  leaveClosedList(view);
  return view;
}

function listen(view) {
  const { signal } = (view.listening = new AbortController());
  const lists = new MutationObserver(() => setTimeout(leaveClosedList, 0, view));
  lists.observe(document.body, { subtree: true, attributeFilter: ["aria-expanded"] });
  signal.onabort = () => lists.disconnect();
  document.addEventListener("keydown", (event) => onKey(view, event), { signal, capture: true });
  window.addEventListener("beforeunload", (event) => view.batch && view.root.isConnected && event.preventDefault(), { signal });
}

export default function ({ data, parentElement, setTriggerValue }) {
  const view = (parentElement.view ??= buildLabeller(parentElement));
  Object.assign(view, { data, send: setTriggerValue });
  if (view.batch?.number === data.handled) acknowledge(view);
  draw(view);
  sendNext(view);
  view.listening?.abort();
  listen(view);
  return () => view.listening.abort();
}
