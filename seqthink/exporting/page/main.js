// The controls: tabs, search, the slider, selection and the keyboard.

const narrow = matchMedia("(max-width: 860px)");
const tabs = [...byId("tabs").children];

function select(step) {
  state.selected = step ?? null;
  drawDetail();
  if (step) scrollToStep(step);
  drawGraph();
  drawFound();
}

function closeDetail() {
  if (byId("detail").contains(document.activeElement)) byId("graph").focus();
  select(null);
}

function showView(view) {
  state.view = document.querySelector("main").dataset.view = view;
  for (const tab of tabs) {
    const current = tab.dataset.view === view;
    withAttributes(tab, { "aria-selected": current, tabindex: current ? 0 : -1 });
  }
  withAttributes(byId("view"), { "aria-labelledby": `tab-${view}` }).scrollTop = 0;
  drawView();
}

function travelTo(position) {
  const moment = (state.moment = momentAt(Math.max(0, Math.min(position, lastMoment))));
  if (state.selected && !moment.has(state.selected)) state.selected = null;
  drawMoment(state.selected ?? moment.steps.at(-1));
}

function drawMoment(inSight) {
  const { moment } = state;
  const latest = moment.steps.at(-1);
  const [version, at] = latest && !moment.completion ? [latest.version, latest.at] : [data.version, data.writtenAt];
  const place = moment.completion ? "Finalized" : `Step ${number(moment.steps.length)} of ${number(steps.length)}`;
  const when = `${place} · version ${version} · ${clock(at)}`;
  withAttributes(byId("time"), { max: lastMoment, "aria-valuetext": when }).value = moment.position;
  byId("when").textContent = when;
  byId("when").classList.toggle("past", moment.position < lastMoment);

  const count = (section) => moment.steps.filter((step) => moment.statusOf(step).section === section).length;
  const [ruledOut, flagged] = [count(data.ruledOut), count(data.recheck)];
  byId("tally").replaceChildren(...present([
    moment.completion ? badge("outcome", "finalized") : badge("open", "open"),
    element("span", "", counted(moment.steps.length, "step")),
    ruledOut > 0 && element("span", "", `${number(ruledOut)} ruled out`),
    flagged > 0 && badge("recheck", `${number(flagged)} to recheck`),
  ]));
  for (const draw of [drawDetail, drawView, drawFound]) draw();
  byId("canvas").style.height = `${moment.steps.length * ROW}px`;
  if (inSight) scrollToStep(inSight);
  drawGraph();
}

// Ticks above the slider show where the decisions and refutations are.
function drawMarks() {
  const ticks = { decision: new Set(), refutes: new Set() };
  data.frames.forEach(([reached], position) => {
    const x = Math.round((1000 * position) / (lastMoment || 1));
    for (const step of steps.slice(data.frames[position - 1]?.[0] ?? 0, reached)) {
      if (step.kind === "decision") ticks.decision.add(`M${x} 2V10`);
      if (step.links.some(([field]) => field === "refutes")) ticks.refutes.add(`M${x} 2V10`);
    }
  });
  for (const [look, paths] of Object.entries(ticks)) byId("marks").append(shape("path", { class: look, d: [...paths].join("") }));
}

const hits = () => (state.search.pattern ? state.moment.steps.filter(state.search.matches) : []);

function drawFound() {
  const found = hits();
  const at = found.indexOf(state.selected);
  const words = at < 0 ? `${number(found.length)} found` : `${number(at + 1)} of ${number(found.length)}`;
  byId("found").textContent = state.search.pattern ? words : "";
}

function selectHit(backwards) {
  const found = backwards ? hits().reverse() : hits();
  const from = state.selected?.place;
  select(found.find((step) => (backwards ? step.place < from : step.place > from)) ?? found[0]);
}

function moveSelection(rows) {
  const shown = state.moment.steps;
  const from = state.selected?.place ?? Math.floor(byId("graph").scrollTop / ROW) - Math.sign(rows);
  select(shown[Math.max(0, Math.min(from + rows, shown.length - 1))]);
}

function onKeys(node, actions) {
  node.addEventListener("keydown", (event) => {
    const typing = event.target === byId("search") && node !== event.target;
    if (typing || event.metaKey || event.ctrlKey !== event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

function switchTab(by) {
  const offered = tabs.filter((tab) => tab.offsetWidth);
  const tab = offered.at((offered.indexOf(document.activeElement) + by) % offered.length);
  showView(tab.dataset.view);
  tab.focus();
}

const earlier = () => travelTo(state.moment.position - 1);
const later = () => travelTo(state.moment.position + 1);
const screenful = () => Math.floor(byId("graph").clientHeight / ROW);

onKeys(document, {
  "/": () => byId("search").select(),
  "[": earlier,
  "]": later,
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  Escape: closeDetail,
});
onKeys(byId("graph"), {
  ArrowDown: () => moveSelection(1),
  ArrowUp: () => moveSelection(-1),
  PageDown: () => moveSelection(screenful()),
  PageUp: () => moveSelection(-screenful()),
  Home: () => moveSelection(-steps.length),
  End: () => moveSelection(steps.length),
});
onKeys(byId("tabs"), { ArrowRight: () => switchTab(1), ArrowLeft: () => switchTab(-1) });
onKeys(byId("search"), { Enter: (event) => selectHit(event.shiftKey) });

document.addEventListener("click", ({ target }) => {
  const holder = target.closest("a, .more, [data-step]");
  if (!holder?.dataset.step || (holder.matches(".card") && !getSelection().isCollapsed)) return;
  if (holder.closest("#detail")) byId("graph").focus(); // the button is about to be replaced
  select(stepById.get(holder.dataset.step));
});
for (const tab of tabs) tab.onclick = () => showView(tab.dataset.view);
byId("search").oninput = ({ target }) => {
  state.search = searchFor(target.value);
  drawMoment(hits()[0]);
};
byId("time").oninput = ({ target }) => travelTo(target.valueAsNumber);
byId("earlier").onclick = earlier;
byId("later").onclick = later;
byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
};
byId("graph").onscroll = drawGraph;
narrow.onchange = () => state.view === "graph" && showView("resume");
new ResizeObserver(drawGraph).observe(byId("graph"));

drawLegend();
drawMarks();
showView("resume");
drawMoment();
