// Every claim arrives with its status at each α, so any α is painted without asking the server.
function stageOf(card, alpha) {
  return card.stages.findLast((stage) => stage.since <= alpha);
}

function lineageOf(cards, position) {
  const lineage = new Set([position]);
  for (const card of cards.toReversed()) {
    if (lineage.has(card.position)) card.parents.forEach((parent) => lineage.add(parent));
  }
  return lineage;
}

function claimItem(view, data, card, className) {
  const status = make("span", "status");
  const slip = data.slips[card.position];
  const top = make("div", "top", status, ...(data.labelled ? [labelBadge(card.label)] : []));
  const element = make("div", className, top, typeset("text", slip?.html ?? card.html));
  element.append(...(slip?.reasons ?? []).map((reason) => make("div", "slip", reason)));
  const opinions = data.opinions.map(({ reader, values }) => `${reader} ${values[card.position].toFixed(2)}`);
  if (opinions.length) element.append(make("div", "opinions muted", opinions.join(" · ")));
  // On a phone, the line above the claims has scrolled away by the time that one is tapped.
  const reason = element.appendChild(make("div", "reason"));
  element.dataset.position = card.position;
  if (data.view === "graph" || data.sources.length) {
    element.tabIndex = 0;
    element.onclick = () => view.select(card.position);
    element.onkeydown = (event) => {
      if (event.key === "Enter") element.click();
    };
  }
  return { card, element, status, reason };
}

function paintItems(view, items, lineage) {
  for (const { card, element, status, reason } of items) {
    const stage = stageOf(card, view.alpha);
    if (element.dataset.status !== stage.status) {
      element.dataset.status = stage.status;
      status.textContent = status.title = `${card.position + 1}  ${stage.words}`;
    }
    setText(reason, card.position === view.selected ? stage.reason : "");
    element.classList.toggle("selected", card.position === view.selected);
    element.classList.toggle("lineage", lineage.has(card.position));
  }
}

// All claims with their fates: as a graph, or as a list where there is no graph to draw.
function claimsPanel(view, data, { title, cards }) {
  const isDrawn = data.layouts.length > 0;
  const items = (isDrawn ? cards : inOrder(cards)).map((card) => claimItem(view, data, card, isDrawn ? "card" : "line"));
  const elements = new Map(items.map((item) => [item.card.position, item.element]));
  const graph = isDrawn ? buildGraph(cards, elements, data.layouts) : null;
  if (!isDrawn && data.view === "graph") {
    for (const { card, element } of items.filter((item) => item.card.parents.length)) {
      element.append(make("div", "muted", `Relies on ${card.parents.map((parent) => parent + 1).join(", ")}`));
    }
  }
  const tally = make("span", "tally muted");
  function paint() {
    const lineage = lineageOf(cards, view.selected);
    paintItems(view, items, lineage);
    graph?.edges.forEach((edge) => edge.path.classList.toggle("lineage", lineage.has(edge.child)));
    const kept = cards.filter((card) => stageOf(card, view.alpha).status === "kept").length;
    const [count, fate] = data.doubtful === "mark" ? [cards.length - kept, "marked"] : [kept, "kept"];
    setText(tally, data.scored ? `${count} of ${cards.length} claims ${fate}` : `${cards.length} claims`);
  }
  const body = graph?.viewport ?? make("div", "list before", ...elements.values());
  const reveal = graph?.reveal ?? ((position) => scrollWithin(body, elements.get(position)));
  return { element: panelOf(title, [tally, ...(graph?.tools ?? [])], body), paint, reveal, graph };
}

function inOrder(cards) {
  return cards.toSorted((a, b) => a.position - b.position);
}

function describe(view, data) {
  if (view.selected === null) return [make("div", "muted", data.hint)];
  return data.panels.map(({ title, cards }) => {
    const card = cards.find((each) => each.position === view.selected);
    const name = `Claim ${view.selected + 1}${data.panels.length > 1 ? ` under ${title}` : ""}: `;
    return make("div", "", make("b", "", name), stageOf(card, view.alpha).reason);
  });
}

function buildControls(view, data) {
  const slider = Object.assign(make("input", ""), { type: "range", min: 0.01, max: 0.5, step: 0.01, ariaLabel: "α" });
  slider.oninput = () => view.paint(Number(slider.value));
  slider.onchange = () => view.send("alpha", Number(slider.value));
  view.labels = Object.assign(make("input", ""), { type: "checkbox" });
  view.labels.onchange = () => view.look({ labels: view.labels.checked ? "shown" : "hidden" });
  const readout = make("span", "alpha");
  const element = make("div", "controls", readout, make("span", "muted end", "safer"), slider, make("span", "muted end", "keeps more"));
  if (data.labelled) element.append(make("label", "", view.labels, " Show labels"));
  return { element, slider, readout };
}

// Two graphs of one answer have the same rows, so they scroll as one.
function scrollTogether(viewports) {
  for (const one of viewports) {
    one.onscroll = () => {
      if (one.matches(":hover")) viewports.forEach((other) => other !== one && (other.scrollTop = one.scrollTop));
    };
  }
}

function buildView(data) {
  const view = { hash: data.hash, alpha: data.alpha, selected: data.selected, looks: data.looks };
  const panels = data.panels.map((panel) => claimsPanel(view, data, panel));
  view.graphs = panels.map((panel) => panel.graph).filter(Boolean);
  scrollTogether(view.graphs.map((graph) => graph.viewport));
  const sources = data.sources.length ? buildSources(data.sources, (position) => view.select(position)) : null;
  view.reader = buildReader((reader) => view.look({ reader }));
  const beside = [sources?.element, data.reader && view.reader.element].filter(Boolean);
  // A graph is read against its sources, and a text against what becomes of it.
  if (data.view === "text") beside.reverse();

  const controls = buildControls(view, data);
  view.slider = controls.slider;
  const detail = make("div", "detail");
  view.root = make("div", `root ${data.view}-view ${data.doubtful}`, typeset("question", data.question));
  if (data.view === "graph") view.root.append(...(data.scored ? [controls.element] : []), detail);
  view.root.append(make("div", "panels", ...panels.map((panel) => panel.element), ...beside));
  view.root.append(...data.opinions.map(({ reader, meaning }) => make("div", "legend muted", `“${reader}” under a claim: ${meaning}`)));
  view.root.classList.toggle("inferred", data.inferred);
  view.root.classList.toggle("wide-graph", view.graphs.length === 1 && !sources);
  view.paint = (alpha) => {
    view.alpha = controls.slider.value = alpha;
    controls.readout.textContent = `α = ${alpha.toFixed(2)}`;
    view.labels.checked = view.looks.labels !== "hidden";
    view.root.classList.toggle("hide-labels", !view.labels.checked);
    panels.forEach((panel) => panel.paint());
    if (view.readings) view.reader.paint(view.readings, alpha, view.looks.reader === "mark" ? "mark" : "omit");
    detail.replaceChildren(...describe(view, data));
  };
  view.look = (change) => {
    view.looks = { ...view.looks, ...change };
    view.paint(view.alpha);
    view.send("looks", view.looks);
  };
  view.reveal = () => {
    sources?.select(view.selected);
    if (view.selected !== null) panels.forEach((panel) => panel.reveal(view.selected));
  };
  view.select = (position) => {
    view.selected = view.selected === position ? null : position;
    view.paint(view.alpha);
    view.reveal();
    view.send("clicked", { position: view.selected });
  };
  return view;
}

// Runs again whenever the data changes. The view is rebuilt only for new content, so zoom survives.
// While the slider has the focus it owns α, as the server may still be answering an earlier move.
export default function ({ data, parentElement, setTriggerValue }) {
  let view = parentElement.view;
  if (view?.hash !== data.hash) {
    view?.root.remove();
    view = parentElement.view = buildView(data);
    parentElement.append(view.root);
    view.paint(data.alpha);
    view.graphs.forEach((graph) => graph.arrange());
  }
  const isReselected = data.selected !== view.told?.selected;
  if (isReselected) view.selected = data.selected;
  if (JSON.stringify(data.looks) !== JSON.stringify(view.told?.looks)) view.looks = data.looks;
  view.send = setTriggerValue;
  view.readings = data.reader;
  const isAlphaNew = data.alpha !== view.told?.alpha && !view.slider.matches(":focus");
  view.paint(isAlphaNew ? data.alpha : view.alpha);
  if (isReselected) view.reveal();
  view.told = data;
  // Back and Forward bring their own α.
  const release = () => view.slider.blur();
  window.addEventListener("popstate", release);
  return () => window.removeEventListener("popstate", release);
}
