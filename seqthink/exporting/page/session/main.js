// Drawing what has changed, and the slider.

const viewChanges = (view) => ({ view });

function draw(changed, before) {
  const { moment, selected } = state;
  if (changed("search")) redraw(document.querySelector("h1"), prose(data.title));
  if (changed("moment", "view", "search")) drawMoment();
  if (changed("moment", "view", "search", "printing", "unfolded")) drawView();
  if (changed("view", "search")) byId("reading").scrollTop = 0;

  const travelled = before.moment && changed("moment") && moment.steps.at(-1);
  const inSight = [changed("selected", "moment", "view") && selected, changed("search") && hits().find(moment.has), travelled];
  const step = present(inSight).filter(isOwn).find(moment.has);
  // The pane is drawn after this, and takes some of the graph's height.
  queueMicrotask(() => {
    if (step) scrollToStep(step);
    drawGraph();
  });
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

drawLegend();
drawMarks();
start();
listenToKeys();
byId("time").oninput = ({ target }) => travelTo(target.valueAsNumber);
byId("earlier").onclick = () => travelBy(-1);
byId("later").onclick = () => travelBy(1);
byId("graph").onscroll = drawGraph;
new ResizeObserver(drawGraph).observe(byId("graph"));
