// Cards are laid out by the browser, one row a depth. Edges are drawn behind them afterwards.
const SVG = "http://www.w3.org/2000/svg";
const ARROW = `<defs><marker id="tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="9" markerHeight="9"
  markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z" fill="#8a94a3"/></marker></defs>`;

function edgePath(from, to, skipped, width) {
  const box = (e) => ({ x: e.offsetLeft, y: e.offsetTop, w: e.offsetWidth, h: e.offsetHeight });
  const [a, b] = [box(from), box(to)];
  if (!skipped) {
    const x1 = a.x + a.w / 2;
    const x2 = b.x + b.w / 2 + Math.max(-b.w / 3, Math.min(b.w / 3, (x1 - b.x - b.w / 2) / 2));
    const middle = (a.y + a.h + b.y) / 2;
    return `M${x1} ${a.y + a.h}C${x1} ${middle} ${x2} ${middle - 6} ${x2} ${b.y}`;
  }
  // An edge that skips rows goes round the side, where no card hides it.
  const onLeft = a.x + a.w / 2 + b.x + b.w / 2 < width - 2;
  const [x1, x2] = onLeft ? [a.x, b.x] : [a.x + a.w, b.x + b.w];
  const reach = Math.min(70, 30 + 10 * skipped);
  const bend = onLeft ? Math.min(x1, x2) - reach : Math.max(x1, x2) + reach;
  return `M${x1} ${a.y + a.h / 2}C${bend} ${a.y + a.h / 2} ${bend} ${b.y + b.h / 2} ${x2} ${b.y + b.h / 2}`;
}

function buildGraph(cards, elements) {
  const svg = Object.assign(document.createElementNS(SVG, "svg"), { innerHTML: ARROW });
  const canvas = make("div", "canvas", svg);
  const viewport = make("div", "viewport", canvas);
  const byPosition = new Map(cards.map((card) => [card.position, card]));
  const rows = [];
  const edges = [];
  for (const card of cards) {
    (rows[card.depth] ??= canvas.appendChild(make("div", "row"))).append(elements.get(card.position));
    for (const parent of card.parents) {
      const path = svg.appendChild(document.createElementNS(SVG, "path"));
      path.classList.add("edge");
      path.setAttribute("marker-end", "url(#tip)");
      const skipped = card.depth - byPosition.get(parent).depth - 1;
      path.classList.toggle("long", skipped > 0);
      edges.push({ path, parent, child: card.position, skipped });
    }
  }
  const route = () => {
    const paths = edges.map((e) => edgePath(elements.get(e.parent), elements.get(e.child), e.skipped, canvas.offsetWidth));
    edges.forEach((edge, index) => edge.path.setAttribute("d", paths[index]));
  };
  new ResizeObserver(route).observe(canvas);

  let scale = 1;
  const zoomTo = (wanted) => {
    scale = Math.min(2.5, Math.max(0.1, wanted));
    canvas.style.transform = `translateX(${Math.max(0, 50 - 50 * scale)}%) scale(${scale})`;
    canvas.style.marginBottom = `${(scale - 1) * canvas.offsetHeight}px`;
  };
  viewport.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomTo(scale * Math.exp(-event.deltaY / 400));
  });
  viewport.onpointermove = (event) => {
    if (event.buttons === 1 && !event.target.closest(".card")) viewport.scrollBy(-event.movementX, -event.movementY);
  };
  const tools = [
    button(() => zoomTo(scale / 1.25), "Zoom out", "−"),
    button(() => zoomTo(scale * 1.25), "Zoom in", "+"),
    button(() => zoomTo(scale === 1 ? Math.min(1, viewport.clientHeight / canvas.offsetHeight) : 1), "Fit, or full size", "Fit"),
  ];
  const reveal = (position) => {
    const card = elements.get(position);
    const [top, height] = [card.offsetTop * scale, card.offsetHeight * scale];
    if (top < viewport.scrollTop || top + height > viewport.scrollTop + viewport.clientHeight) {
      viewport.scrollTop = top - (viewport.clientHeight - height) / 2;
    }
  };
  return { viewport, tools, edges, reveal };
}
