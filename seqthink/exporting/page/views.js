// The four views of the current moment. During a search, each shows only the matching entries.

const PAGE = 40;

function card(step, className, ...children) {
  const node = element("div", `card ${className}`, children);
  return step ? withAttributes(node, { "data-step": step.id }) : node;
}

function resumeView({ steps, statusOf, completion }, { matches, pattern }) {
  const sections = new Map(data.sections.map((title) => [title, []]));
  const settled = []; // steps that belong to no section, listed so that a search finds them
  for (const step of steps.filter(matches).reverse()) (sections.get(statusOf(step).section) ?? settled).push(step);
  if (pattern) sections.set("Settled or revised", settled);
  return [
    completion && !pattern && [element("h2", "", "Outcome"), outcome(completion)],
    [...sections].map(([title, held]) => held.length > 0 && [
      element("h2", "", title, element("span", "", number(held.length))),
      withAttributes(element("div", "", paged(held, stepCard, 6)), { "data-section": title }),
    ]),
  ];
}

function outcome(completion) {
  const text = (words) => element("p", "text", prose(words));
  return card(
    null, "outcome",
    text(completion.outcome || "Finalized without a stated outcome."),
    completion.rationale && text(completion.rationale),
    element(
      "dl", "",
      entries("Evidence", completion.evidence_step_ids?.map(quote)),
      Object.entries(data.completionLists).map(([field, label]) => entries(label, completion[field]?.map(text))),
    ),
  );
}

function stepCard(step) {
  const { closed_by, recheck } = state.moment.statusOf(step);
  const grounds = step.kind === "decision" ? step.links.filter(([field]) => field === "based_on") : [];
  const facts = present([
    entries("because", present([closed_by]).map(quote)),
    entries("based on", grounds.slice(0, 5).map(([, id]) => quote(id))),
    entries("sources", step.sources?.slice(0, 3).map(citation)),
  ]);
  return card(
    step, recheck ? "recheck" : "",
    stepHead(step),
    stepText(step, 420),
    recheck?.map((reason) => element("p", "reason", reason)),
    facts.length > 0 && element("dl", "", facts),
  );
}

function duration(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${seconds < 10 ? seconds.toFixed(1) : Math.round(seconds / size)} ${unit}`;
}

function flagCount(held) {
  const count = held.filter((step) => state.moment.statusOf(step).recheck).length;
  return count > 0 && badge("recheck", `${number(count)} to recheck`);
}

function timelineView({ timeline }, { matches }) {
  let total = 0;
  const spans = timeline().map((span) => {
    const held = steps.slice(stepById.get(span.first_step_id).place, stepById.get(span.last_step_id).place + 1);
    total += span.seconds;
    return { ...span, held, start: total - span.seconds };
  });
  const render = (span) => {
    const bar = element("div");
    const share = (seconds) => (99 * seconds) / (total || 1);
    bar.style.cssText = `margin-left:${share(span.start)}%;width:${share(span.seconds)}%`;
    return card(
      span.held[0], "",
      element("div", "head", element("span", "name", span.stage ?? "No stage"), flagCount(span.held), element("b", "end", duration(span.seconds))),
      element("div", "bar", bar),
      element(
        "div", "head",
        stepButton(span.first_step_id), span.step_count > 1 && ["to", stepButton(span.last_step_id)],
        element("span", "", counted(span.step_count, "step")), element("span", "end", clock(span.held[0].at)),
      ),
    );
  };
  return paged(spans.filter((span) => span.held.some(matches)), render, PAGE);
}

function branchesView(moment, { matches }) {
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
      branch.held[0], branch.depth ? "fork" : "",
      element(
        "div", "head",
        element("span", "name", branch.branch_id),
        badge(branch.status, branch.merged_into ? `merged into ${branch.merged_into}` : branch.status),
        flagCount(branch.held),
        element("span", "end", `${counted(branch.step_count, "step")}, ${number(branch.live_step_count)} live`),
      ),
      element(
        "dl", "",
        entries("from", present([branch.branch_from_step_id]).map(quote)),
        entries("latest", [quote(branch.held.at(-1).id)]),
        entries("closed by", present([branch.closed_by]).map(quote)),
      ),
    );
    node.style.setProperty("--depth", Math.min(branch.depth, 6));
    return node;
  };
  return paged(ordered.filter((branch) => branch.held.some(matches)), render, PAGE);
}

function revisionsView({ revisionChains }, { matches }) {
  const changed = (tag, text) => text && [text.match(/^\s*/)[0], element(tag, "", highlighted(text.trimStart()))];
  const changes = (step) =>
    element("p", "text", step.changes.map(([same, removed, added]) => [highlighted(same), changed("del", removed), changed("ins", added)]));
  const revision = (step) => element("div", "revision", stepHead(step), step.changes ? changes(step) : stepText(step));
  const render = (chain) => card(null, "", paged(chain, revision, 10));
  return paged(revisionChains().filter((chain) => chain.some(matches)), render, PAGE);
}

function drawView() {
  const { moment, search, view } = state;
  const draw = { resume: resumeView, timeline: timelineView, branches: branchesView, revisions: revisionsView }[view];
  if (!draw) return; // the graph is a tab on a narrow screen
  const parts = present(draw(moment, search));
  const nothing = search.pattern ? "Nothing here matches." : view === "revisions" ? "No step has been revised." : "Nothing yet.";
  byId("view").replaceChildren(...(parts.length ? parts : [element("p", "empty", nothing)]));
}
