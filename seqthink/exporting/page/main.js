// Drawing what has changed, and the controls: tabs, the slider, clicks, the theme and printing.

const narrow = matchMedia("(max-width: 960px)");
const tabs = [...byId("tabs").children];

function show(changes) {
  const before = { ...state };
  const paneHadFocus = byId("detail").contains(document.activeElement);
  Object.assign(state, changes);
  if (state.view === "graph" && !narrow.matches) state.view = "resume";
  const changed = (...keys) => keys.some((key) => state[key] !== before[key]);
  const { moment, selected, search } = state;

  if (changed("search")) [currentHit, byId("search").value] = [null, search.query];
  if (changed("view")) drawTabs();
  if (changed("moment", "view", "search")) drawMoment();
  if (changed("moment", "view", "search", "printing")) drawView();
  if (changed("view", "search")) byId("reading").scrollTop = 0;
  for (const node of byId("view").querySelectorAll(".entry, .point")) node.classList.toggle("selected", node.dataset.step === selected?.id);
  drawFound();

  drawDetail();
  if (changed("selected")) byId("detail").scrollTop = 0;
  if (paneHadFocus && selected && (changed("selected") || document.activeElement === document.body)) byId("detail").focus();
  if (paneHadFocus && !selected) returnFocus();

  const travelled = before.moment && changed("moment") && moment.steps.at(-1);
  const inSight = [changed("selected", "moment", "view") && selected, changed("search") && hits().find(moment.has), travelled];
  const step = present(inSight).filter(isOwn).find(moment.has);
  if (step) scrollToStep(step);
  drawGraph();
}

function drawTabs() {
  document.body.dataset.view = state.view;
  for (const tab of tabs) {
    const current = tab.dataset.view === state.view;
    withAttributes(tab, { "aria-selected": current, tabindex: current ? 0 : -1 });
  }
  byId("view").setAttribute("aria-labelledby", `tab-${state.view}`);
}

function drawMoment() {
  const { moment } = state;
  const latest = moment.steps.at(-1);
  const [version, at] = latest && !moment.completion ? [latest.version, latest.at] : [data.version, data.writtenAt];
  const place = moment.completion ? "Finalized" : `Step ${number(moment.steps.length)} of ${number(steps.length)}`;
  byId("when").replaceChildren(place, element("span", "", ` · version ${version} · ${clock(at)}`));
  byId("when").classList.toggle("past", moment.position < lastMoment);
  withAttributes(byId("time"), { max: lastMoment, "aria-valuetext": byId("when").textContent }).value = moment.position;
  byId("canvas").style.height = `${moment.steps.length * ROW}px`;

  const ruledOut = moment.steps.filter((step) => moment.statusOf(step).section === data.ruledOut).length;
  redraw(
    byId("tally"),
    moment.completion ? badge("outcome", "finalized") : badge("open", "open"),
    element("span", "", counted(moment.steps.length, "step")),
    ruledOut > 0 && element("span", "", `${number(ruledOut)} ruled out`),
    flagCount(moment.steps),
  );
}

// Ticks above the slider show where the decisions and refutations are.
function drawMarks() {
  const ticks = { decision: new Set(), refutes: new Set() };
  data.frames.forEach(([reached], position) => {
    const x = Math.round((1000 * position) / (lastMoment || 1));
    for (const step of steps.slice(data.frames[position - 1]?.[0] ?? 0, reached)) {
      if (step.kind === "decision") ticks.decision.add(`M${x} 2V10`);
      if (targets(step, "refutes").length) ticks.refutes.add(`M${x} 2V10`);
    }
  });
  for (const [look, paths] of Object.entries(ticks)) byId("marks").append(shape("path", { class: look, d: [...paths].join("") }));
}

const travelTo = (position) => go({ moment: momentAt(Math.max(0, Math.min(position, lastMoment))) }, "time");
const travelBy = (moments) => travelTo(state.moment.position + moments);

function onClick(event) {
  const node = event.target.closest("a, button, [data-step]");
  if (!node || event.metaKey || event.ctrlKey || event.shiftKey) return;
  if (node.matches(".place")) {
    event.preventDefault();
    go({ moment: stateAt(node.hash).moment });
  } else if (node.dataset.step && (node.matches("a, .row") || getSelection().isCollapsed)) {
    event.preventDefault();
    const inGraph = byId("graph").contains(node);
    go({ selected: stepById.get(node.dataset.step) });
    if (inGraph) byId("graph").focus();
    else focusDetail();
  }
}

// A browser may forbid storage to a local file. The theme then lasts until the page is closed.
function useTheme(chosen) {
  try {
    if (chosen) localStorage.setItem("seqthink-theme", chosen);
    chosen ??= localStorage.getItem("seqthink-theme");
  } catch {}
  if (chosen) document.documentElement.dataset.theme = chosen;
}

useTheme();
drawLegend();
drawMarks();
showAddress();
byId("reading").focus(); // so that Space and the arrow keys scroll the text

listenToKeys();
document.addEventListener("click", onClick);
for (const tab of tabs) tab.onclick = () => go({ view: tab.dataset.view });
for (const id of SCROLLED) byId(id).onscroll = saveSoon;
byId("search").oninput = ({ target }) => go({ search: searchFor(target.value) }, "search");
byId("time").oninput = ({ target }) => travelTo(target.valueAsNumber);
byId("earlier").onclick = () => travelBy(-1);
byId("later").onclick = () => travelBy(1);
byId("theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  useTheme((document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
};
byId("graph").onscroll = drawGraph;
new ResizeObserver(drawGraph).observe(byId("graph"));
narrow.onchange = () => show({});
window.onpopstate = showAddress;
window.onbeforeprint = () => {
  save();
  show({ printing: true });
};
window.onafterprint = () => {
  show({ printing: false });
  showAddress();
};
