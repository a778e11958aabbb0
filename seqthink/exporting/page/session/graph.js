// The graph: a row for each step, a lane for each branch, and an arc for each link.
// Only the rows on screen exist, so its cost does not grow with the session.

const ROW = 46;
const LANE = 15;
const MAX_LANES = 7;
const NEAR_ROWS = 14; // a longer link is a stub until one of its ends is selected
const SPARE_ROWS = 6;

function shape(tag, attributes) {
  return withAttributes(document.createElementNS(byId("lines").namespaceURI, tag), attributes);
}

const branchOf = (step) => step.branch ?? "main";

// Lanes are assigned once for the whole session, so that nothing jumps as the slider moves.
const lanes = (() => {
  const byBranch = new Map();
  for (const step of steps) {
    if (!byBranch.has(branchOf(step))) {
      const origin = stepById.get(targets(step, "forks_from")[0]);
      byBranch.set(branchOf(step), { name: branchOf(step), origin: isOwn(origin) ? origin : null, steps: [], closers: [] });
    }
    byBranch.get(branchOf(step)).steps.push(step);
    byBranch.get(step.merges)?.closers.push(step);
  }
  const busyUntil = [Infinity];
  for (const lane of byBranch.values()) {
    lane.from = (lane.origin ?? lane.steps[0]).place;
    lane.to = Math.max(lane.steps.at(-1).place, lane.closers.at(-1)?.place ?? 0);
    const free = busyUntil.findIndex((place) => place < lane.from);
    lane.column = lane.name === "main" ? 0 : Math.min(free < 0 ? busyUntil.length : free, MAX_LANES - 1);
    busyUntil[lane.column] = Math.max(lane.to, busyUntil[lane.column] ?? 0);
  }
  return { byBranch, columns: busyUntil.length };
})();

const isArc = ([field]) => field !== "forks_from";
const arcFields = new Set(steps.flatMap((step) => step.links.filter((link) => isArc(link) && isOwn(stepById.get(link[1]))).map(([field]) => field)));
const arcRoom = () => (arcFields.size ? Math.min(96, byId("graph").clientWidth / 8) : 26);

function drawGraph() {
  const { moment, selected } = state;
  const graph = byId("graph");
  const left = arcRoom();
  const gutter = left + lanes.columns * LANE + 4;
  byId("rows").style.cssText = `--row:${ROW}px;--gutter:${gutter}px`;

  const first = Math.max(0, Math.floor(graph.scrollTop / ROW) - SPARE_ROWS);
  const shown = moment.steps.slice(first, first + Math.ceil(graph.clientHeight / ROW) + 2 * SPARE_ROWS);
  const x = (step) => left + lanes.byBranch.get(branchOf(step)).column * LANE;
  const y = (step) => (step.place - first + 0.5) * ROW;
  const lines = withAttributes(byId("lines"), { width: gutter, height: shown.length * ROW });
  lines.style.top = `${first * ROW}px`;
  lines.replaceChildren(
    ...present([lanePaths(first, first + shown.length, x, y), arcs(shown, left, x, y), shown.map((s) => dot(s, x(s), y(s)))]),
  );

  const linked = new Set(selected ? linksOf(selected).flatMap((link) => [link.from, link.to]) : []);
  byId("rows").replaceChildren(...shown.map((step) => row(step, linked.has(step))));
  graph.setAttribute("aria-activedescendant", shown.includes(selected) ? `row-${selected.id}` : "");
}

function row(step, linked) {
  const node = element("div", "row", stepHead(step, element("span", "id", step.id), crossings(step).slice(0, 3).map(linkBadge)), stepLine(step));
  for (const link of node.querySelectorAll("a")) link.tabIndex = -1; // the graph is one stop for Tab
  node.classList.toggle("linked", linked);
  node.classList.toggle("unmatched", !isMatch(step));
  node.style.top = `${step.place * ROW}px`;
  return withAttributes(node, {
    id: `row-${step.id}`,
    role: "option",
    "data-step": step.id,
    "aria-selected": step === state.selected,
    "aria-posinset": step.place + 1,
    "aria-setsize": state.moment.steps.length,
  });
}

function dot(step, cx, cy) {
  const { status, recheck } = state.moment.statusOf(step);
  const look = status === "live" ? lookOf(step) : `${status} hollow`;
  return [
    recheck && shape("circle", { class: "halo recheck", cx, cy, r: 8 }),
    shape("circle", { class: look, cx, cy, r: 4 }),
  ];
}

function lanePaths(first, stop, x, y) {
  const { moment } = state;
  const bend = (fromX, fromY, toX) => `M${fromX} ${fromY}c0 ${ROW / 2} ${toX - fromX} ${ROW / 4} ${toX - fromX} ${ROW}`;
  return moment.branches().map(({ branch_id, status }) => {
    const lane = lanes.byBranch.get(branch_id);
    if (!lane || lane.to < first || lane.from > stop) return null;
    const [start, last, merger] = [lane.steps[0], lane.steps.findLast(moment.has), lane.closers.findLast(moment.has)];
    if (!last) return null;
    let d = lane.origin ? bend(x(lane.origin), y(lane.origin), x(start)) : `M${x(start)} ${y(start)}`;
    if (merger?.place > last.place) d += `V${y(merger) - ROW}${bend(x(start), y(merger) - ROW, x(merger))}`;
    else d += `V${y(last)}`;
    return shape("path", { class: `lane ${status}`, d });
  });
}

function linksOf(step) {
  return [
    ...step.links.filter(isArc).map(([field, id]) => ({ field, from: step, to: stepById.get(id) })),
    ...step.incoming.filter(isArc).map(([field, from]) => ({ field, from, to: step })),
  ].filter(({ from, to }) => isOwn(from) && isOwn(to) && state.moment.has(from) && linksCount(from));
}

function arcs(shown, left, x, y) {
  const paths = new Map();
  const focused = state.selected && linksOf(state.selected).length > 0;
  for (const step of shown) {
    for (const { field, from, to } of linksOf(step)) {
      const rows = from.place - to.place;
      const lit = from === state.selected || to === state.selected;
      const look = `link ${field} ${lit ? "lit" : focused ? "faint" : ""}`;
      let d;
      if (rows <= NEAR_ROWS) {
        const out = left * (1 - 0.31 * Math.sqrt(rows));
        d = `M${x(from)} ${y(from)}C${out} ${y(from)} ${out} ${y(to)} ${x(to)} ${y(to)}`;
      } else if (lit) {
        const [top, bottom] = [Math.max(y(to), -ROW), Math.min(y(from), (shown.length + 1) * ROW)];
        d = `M${x(from)} ${bottom}H26q-18 0 -18 -18V${top + 18}q0 -18 18 -18H${x(to)}`;
      } else {
        d = `M${x(step)} ${y(step)}H26q-18 0 -18 ${step === from ? -16 : 16}`;
      }
      paths.set(look + d, { class: look, d });
    }
  }
  return [...paths.values()].map((attributes) => shape("path", attributes));
}

function scrollToStep(step) {
  const graph = byId("graph");
  const top = step.place * ROW;
  const bottom = top + ROW - graph.clientHeight;
  const far = top < graph.scrollTop - 2 * ROW || bottom > graph.scrollTop + 2 * ROW;
  graph.scrollTop = far ? (top + bottom) / 2 : Math.min(top, Math.max(bottom, graph.scrollTop));
}

function drawLegend() {
  const key = (field) => {
    const sample = shape("svg", { "aria-hidden": true });
    sample.append(shape("path", { class: `link lit ${field}`, d: "M1 4H19" }));
    return element("span", "", sample, data.verbs[field][0]);
  };
  const keys = Object.keys(data.verbs).filter((field) => arcFields.has(field)).map(key);
  byId("legend").replaceChildren(...keys);
}
