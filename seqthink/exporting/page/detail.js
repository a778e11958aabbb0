// One step: the pieces that every view shows, and the pane that shows all of it.

function highlighted(text) {
  const { pattern } = state.search;
  return pattern ? text.split(pattern).map((part, at) => (at % 2 ? element("mark", "", part) : part)) : text;
}

// Words between backticks are set as code. No other markup in a step's text is interpreted.
function prose(text) {
  const parts = text.split(/(?<!`)`([^`\n]+)`(?!`)/);
  return parts.map((part, at) => (at % 2 ? element("code", "", highlighted(part)) : highlighted(part)));
}

// A shortened text starts near the first match, so that the match is visible.
function shortened(text, limit) {
  const match = state.search.pattern ? text.search(state.search.pattern) : -1;
  const start = match > limit / 3 && limit < text.length ? text.lastIndexOf(" ", match - 20) + 1 : 0;
  const end = start + limit < text.length ? "…" : "";
  return (start ? "…" : "") + text.slice(start, start + limit).replace(/[\ud800-\udbff]$/, "") + end;
}

function stepText(step, limit = Infinity) {
  const fallen = !["live", "resolved"].includes(state.moment.statusOf(step).status);
  return element("p", fallen ? "text fallen" : "text", prose(shortened(step.text, limit)));
}

function stepButton(id) {
  if (!stepById.has(id)) return element("span", "id", id);
  return withAttributes(element("button", "id", id), { type: "button", "data-step": id });
}

function stepHead(step, id = stepButton(step.id), ...more) {
  const { status, closed_by, confirmed_by, recheck } = state.moment.statusOf(step);
  return element(
    "div", "head", id,
    element("span", `kind ${step.kind}`, step.kind),
    closed_by && badge(status, `${status} by ${closed_by}`),
    confirmed_by && badge("confirmed", `confirmed by ${confirmed_by}`),
    recheck && badge("recheck", "recheck"),
    step.branch !== "main" && badge("plain", step.branch),
    step.stage && element("span", "", step.stage),
    "confidence" in step && element("span", "", `confidence ${step.confidence}`),
    more,
  );
}

function quote(id) {
  return element("p", "quote", stepButton(id), " ", prose(stepById.get(id)?.text.slice(0, 200) ?? ""));
}

// The only links that leave the page are those that Python built from the remote and a commit.
function citation({ label, url, commit, excerpt }) {
  const name = element("code", "", highlighted(label));
  return [
    url ? withAttributes(element("a", "", name), { href: url, target: "_blank", rel: "noreferrer" }) : name,
    commit && element("span", "aside", ` at ${commit}`),
    excerpt && element("p", "aside text", "“", highlighted(excerpt), "”"),
  ];
}

function drawDetail() {
  const step = state.selected;
  const pane = byId("detail");
  pane.hidden = !step;
  if (!step) return;
  const incoming = step.incoming.filter(([, from]) => state.moment.has(from));
  const linked = (term, field, ids) => ids.length > 0 && entries(term, [paged(ids, quote, 6)], field);
  const facts = [
    entries("recheck", state.moment.statusOf(step).recheck, "recheck"),
    Object.entries(data.verbs).map(([field, [verb, passive]]) => [
      linked(verb, field, step.links.filter(([f]) => f === field).map(([, id]) => id)),
      linked(passive, field, incoming.filter(([f]) => f === field).map(([, from]) => from.id)),
    ]),
    entries("merges", present([step.merges]), "merged"),
    entries("abandons", present([step.abandons]), "abandoned"),
    entries("sources", step.sources?.map(citation)),
    Object.entries(step.lists ?? {}).map(([label, items]) => entries(label, [highlighted(items.join("; "))])),
    step.analyses?.map(({ stage, model, text }) =>
      entries(`a model's ${stage}`, [badge("plain", model), element("p", "text", prose(text))]),
    ),
    entries("details", step.details && [element("pre", "", JSON.stringify(step.details, null, 2))]),
  ];
  pane.replaceChildren(
    stepHead(step, element("span", "id", step.id), element("span", "", clock(step.at))),
    stepText(step),
    element("dl", "", facts),
    withAttributes(button("close", "×", closeDetail), { "aria-label": "Close" }),
  );
}
