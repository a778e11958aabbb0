// The timeline, the branches and the revisions. During a search, each shows only what matches.

const PAGE = 40;

function duration(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return seconds >= 1 && `${Math.round(seconds / size)} ${unit}`;
}

function flagCount(held) {
  const flagged = held.filter((step) => state.moment.statusOf(step).recheck);
  return flagged.length > 0 && stepLink(flagged[0].id, "badge recheck", `${number(flagged.length)} to recheck`);
}

// The links by which a step changes the course of the work.
const TURNS = ["refutes", "retracts", "supersedes", "confirms"];

function isTurningPoint(step) {
  const turns = step.abandons || step.merges || step.links.some(([field]) => TURNS.includes(field));
  return turns || step.number || step.person || ["hypothesis", "decision"].includes(step.kind);
}

const timeOfDay = (at) => `${at.startsWith(steps[0].at.slice(0, 10)) ? "" : at.slice(0, 10)} ${at.slice(11, 16)}`;

function timelineEntry(step) {
  const turns = TURNS.filter((field) => linksCount(step) && targets(step, field).length);
  const head = stepHead(
    step, stepLink(step.id),
    turns.map((field) => targets(step, field).map((id) => linkBadge([field, id]))),
    step.abandons && badge("abandoned", `abandons ${step.abandons}`),
    step.merges && badge("merged", `merges ${step.merges}`),
    element("span", "end", timeOfDay(step.at)),
  );
  const look = step.abandons ? "abandoned" : turns[0] ?? lookOf(step);
  return holding(step, element("div", `point ${look}`, head, stepText(step)));
}

function timelineView(moment, matches) {
  const spans = moment.timeline();
  if (spans.some((span) => span.stage)) return stageCards(spans, matches);
  const turning = state.search.pattern ? [] : moment.steps.filter(isTurningPoint);
  const shown = turning.length ? turning : moment.steps.filter(matches);
  return shown.length > 0 && [
    heading(turning.length ? "Turning points" : "Steps", `${number(shown.length)} of ${counted(moment.steps.length, "step")}, times in UTC`),
    element("div", "", paged("timeline", shown, timelineEntry, 2 * PAGE)),
  ];
}

function stageCards(spans, matches) {
  let total = 0;
  const stages = spans.map((span) => {
    const held = steps.slice(stepById.get(span.first_step_id).place, stepById.get(span.last_step_id).place + 1);
    total += span.seconds;
    return { ...span, held, start: total - span.seconds };
  });
  const render = ({ stage, held, start, seconds }) => {
    const bar = element("div");
    bar.style.cssText = `margin-left:${(99 * start) / total}%;width:${(99 * seconds) / total}%`;
    const facts = present([counted(held.length, "step"), duration(seconds), clock(held[0].at)]).join(" · ");
    return card(
      "",
      element("div", "head", element("span", "name", stage ?? "Before the first stage"), flagCount(held), element("span", "end", facts)),
      total >= 1 && element("div", "bar", bar),
      element("div", "", paged(`stage ${held[0].id}`, held.filter(matches), timelineEntry, 12)),
    );
  };
  return paged("stages", stages.filter(({ held }) => held.some(matches)), render, PAGE / 2);
}

function branchBadge({ branch_id, status, merged_into }, isFinalized) {
  if (status === "open" && isFinalized) return branch_id === "main" ? badge("outcome", "finalized") : badge("plain", "left open");
  return badge(status, merged_into ? `merged into ${merged_into}` : status);
}

function branchesView(moment, matches) {
  const children = new Map();
  for (const branch of moment.branches()) {
    const held = lanes.byBranch.get(branch.branch_id)?.steps.filter(moment.has) ?? [];
    if (!children.has(branch.parent_branch_id)) children.set(branch.parent_branch_id, []);
    children.get(branch.parent_branch_id).push({ ...branch, held });
  }
  const ordered = [];
  const childrenOf = (name, depth) => (children.get(name) ?? []).map((branch) => ({ ...branch, depth })).reverse();
  for (const waiting = childrenOf(null, 0); waiting.length; ) {
    const branch = waiting.pop();
    ordered.push(branch);
    waiting.push(...childrenOf(branch.branch_id, branch.depth + 1));
  }
  const render = (branch) => {
    const node = card(
      branch.depth ? "fork" : "",
      element(
        "div", "head",
        element("span", "name", branch.branch_id),
        branchBadge(branch, moment.completion),
        flagCount(branch.held),
        element("span", "end", `${counted(branch.step_count, "step")}, ${number(branch.live_step_count)} live`),
      ),
      element(
        "dl", "",
        entries("from", present([branch.branch_from_step_id]).map((id) => quote(id))),
        entries("latest", [quote(branch.held.at(-1).id)]),
        entries("closed by", present([branch.closed_by]).map((id) => quote(id))),
      ),
    );
    node.style.setProperty("--depth", Math.min(branch.depth, 6));
    return node;
  };
  return paged("branches", ordered.filter((branch) => branch.held.some(matches)), render, PAGE);
}

function revisionsView({ revisionChains }, matches) {
  const changed = (tag, text) => text && [text.match(/^\s*/)[0], element(tag, "", prose(text.trimStart()))];
  const changes = (step) =>
    element("p", "text", step.changes.map(([same, removed, added]) => [prose(same), changed("del", removed), changed("ins", added)]));
  const splitsCode = (step) => step.changes.flat().some((text) => text.replace(CODE, "").includes("`"));
  const revision = (step) =>
    entry(step, step.changes && !splitsCode(step) ? changes(step) : stepText(step), !isOwn(step) && facts(entries("session", [sessionLead(step)])));
  const render = (chain) => card("", pagedFromEnd(`chain ${chain[0].id}`, chain, revision, 10));
  return paged("revisions", revisionChains().filter((chain) => chain.some(matches)), render, PAGE);
}

function drawView() {
  const { moment, search, view } = state;
  // On a narrow screen the graph is a tab that covers the resume view.
  const render = { timeline: timelineView, branches: branchesView, revisions: revisionsView }[view] ?? resumeView;
  const parts = present([render(moment, (step) => isMatch(step))]);
  const nothing = search.pattern ? "Nothing here matches." : view === "revisions" ? "No step has been revised." : "Nothing yet.";
  redraw(byId("view"), pastNotice(), parts.length ? parts : element("p", "empty", nothing));
}

function pastNotice() {
  if (state.moment.position === lastMoment) return null;
  const later = hits().filter(isLater).length;
  return element(
    "p", "notice",
    `As it stood after ${state.moment.steps.at(-1)?.id ?? "it began"}. `,
    later > 0 && `${number(later)} more found later. `,
    placeLink("Go to the end", { moment: finalMoment }),
  );
}
