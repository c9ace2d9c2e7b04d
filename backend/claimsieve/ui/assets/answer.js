// Every claim arrives with its entry level, so any α is painted without asking the server.
function statusOf(card, alpha) {
  if (card.level <= alpha) return "kept";
  return card.own_level <= alpha ? "blocked" : "risky";
}

function lineageOf(cards, position) {
  const lineage = new Set([position]);
  for (const card of cards.toReversed()) {
    if (lineage.has(card.position)) card.parents.forEach((parent) => lineage.add(parent));
  }
  return lineage;
}

function describe(card, alpha, byVote) {
  const entry = card.level < 1 ? `entry level ${card.level.toFixed(3)} (kept from that α upwards)` : "never kept";
  const link = card.blocker_is_ancestor ? "which it rests on" : "which comes before it";
  const outcome = {
    kept: "Kept.",
    risky: "Dropped for its own risk.",
    blocked: `Blocked by claim ${card.blocker + 1}, ${link}.`,
  }[statusOf(card, alpha)];
  return `${byVote ? "" : `risk ${card.risk.toFixed(2)}, `}${entry}. ${outcome}`;
}

function buildPanel(view, data, title, cards, kind) {
  const items = cards.map((card) => {
    const status = make("span", "status");
    const top = make("div", "top", status, ...(data.labelled ? [labelBadge(card.label)] : []));
    const element = make("div", kind === "graph" ? "card" : "line", top, typeset("text", card.html));
    element.dataset.position = card.position;
    element.tabIndex = 0;
    element.onclick = () => view.select(card.position);
    element.onkeydown = (event) => event.key === "Enter" && element.click();
    return { card, element, status };
  });
  const elements = new Map(items.map((item) => [item.card.position, item.element]));
  const tally = make("span", "tally muted");
  const nothing = make("div", "nothing", "Nothing could be kept at this α. The filter abstains.");
  const graph = kind === "graph" ? buildGraph(cards, elements) : null;
  const body = graph?.viewport ?? make("div", `list ${kind}`, ...(kind === "after" ? [nothing] : []), ...elements.values());
  const element = make("section", "panel", make("div", "head", make("b", "", title), tally, ...(graph?.tools ?? [])), body);

  function paint() {
    const lineage = lineageOf(cards, view.selected);
    for (const item of items) {
      const status = statusOf(item.card, view.alpha);
      if (item.element.dataset.status !== status) {
        item.element.dataset.status = status;
        item.status.textContent = `${item.card.position + 1}  ${data.words[status]}`;
      }
      item.element.classList.toggle("selected", item.card.position === view.selected);
      item.element.classList.toggle("lineage", lineage.has(item.card.position));
    }
    graph?.edges.forEach((edge) => edge.path.classList.toggle("lineage", lineage.has(edge.child)));
    const kept = cards.filter((card) => card.level <= view.alpha).length;
    tally.textContent = kind === "after" ? "" : `${kept} of ${cards.length} claims kept`;
    nothing.hidden = kept > 0;
  }
  return { element, paint, reveal: graph?.reveal };
}

function buildView(data, previous) {
  const view = { hash: data.hash, alpha: data.alpha, selected: data.selected };
  const [first] = data.panels;
  const isGraph = data.view === "graph";
  const single = data.panels.length === 1;
  const panels = data.panels.map((panel) => buildPanel(view, data, panel.title, panel.cards, isGraph ? "graph" : "before"));
  if (single) panels.push(buildPanel(view, data, "After filtering", first.cards, "after"));

  const slider = Object.assign(make("input", ""), { type: "range", min: 0.01, max: 0.5, step: 0.01, ariaLabel: "α" });
  slider.oninput = () => view.paint(Number(slider.value));
  slider.onchange = () => view.send("alpha", Number(slider.value));
  view.labels = Object.assign(make("input", ""), { type: "checkbox", checked: previous?.labels.checked ?? true });
  view.labels.onchange = () => view.paint(view.alpha);
  const readout = make("span", "alpha");
  const detail = make("div", "detail muted");
  const controls = make("div", "controls", readout, make("span", "muted", "safer"), slider, make("span", "muted", "keeps more"));
  if (data.labelled) controls.append(make("label", "", view.labels, " Show labels"));
  view.root = make(
    "div",
    `root ${data.view}-view ${single ? "single" : ""} ${data.inferred ? "inferred" : ""}`,
    typeset("question", data.question),
    ...(isGraph ? [controls, detail] : []),
    make("div", "panels", ...panels.map((panel) => panel.element)),
  );

  const hint = `Click a claim for details. Arrows lead to the claims that rely on it${data.inferred ? "; they are dashed because they were inferred from the text" : ""}.`;
  view.paint = (alpha) => {
    view.alpha = slider.value = alpha;
    readout.textContent = `α = ${alpha.toFixed(2)}`;
    view.root.classList.toggle("hide-labels", !view.labels.checked);
    panels.forEach((panel) => panel.paint());
    const about = (panel) => describe(panel.cards.find((card) => card.position === view.selected), alpha, data.byVote);
    detail.classList.toggle("muted", view.selected === null);
    detail.textContent = view.selected === null ? hint
      : `Claim ${view.selected + 1}: ${data.panels.map((panel) => (single ? "" : `${panel.title}: `) + about(panel)).join(" ")}`;
  };
  view.select = (position) => {
    view.selected = view.selected === position ? null : position;
    view.paint(view.alpha);
    panels.forEach((panel) => panel.reveal?.(position));
    if (isGraph) view.send("clicked", { position: view.selected });
  };
  return view;
}

// Runs again whenever the data changes. The view is rebuilt only for new content, so zoom survives.
export default function ({ data, parentElement, setTriggerValue }) {
  let view = parentElement.view;
  if (view?.hash !== data.hash) {
    view?.root.remove();
    view = parentElement.view = buildView(data, view);
    parentElement.append(view.root);
  }
  view.send = setTriggerValue;
  view.paint(data.alpha === view.serverAlpha ? view.alpha : data.alpha);
  view.serverAlpha = data.alpha;
}
