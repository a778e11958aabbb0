// The pieces of a step that every view shows.

const WHOLE = 2000; // characters that are shown of a text without being asked for
const QUOTED = 320;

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
  if (state.printing || text.length <= limit) return text;
  const match = state.search.pattern ? text.search(state.search.pattern) : -1;
  const start = match > limit / 3 ? text.lastIndexOf(" ", match - 20) + 1 : 0;
  const end = start + limit < text.length ? "…" : "";
  return (start ? "…" : "") + text.slice(start, start + limit).replace(/[\ud800-\udbff]$/, "") + end;
}

const textClass = (step) => (["live", "resolved"].includes(state.moment.statusOf(step).status) ? "text" : "text fallen");
const stepLine = (step) => element("p", textClass(step), prose(shortened(step.text, 200)));

function stepText(step, limit = WHOLE) {
  const shown = shortened(step.text, limit);
  const node = element("span", textClass(step), prose(shown));
  const whole = () => {
    node.remove();
    return stepText(step, Infinity);
  };
  return element("span", "words", node, shown !== step.text && expander("Show all", whole));
}

function stepLink(id, className = "id", label = id) {
  if (!stepById.has(id)) return element("span", className, label);
  return withAttributes(element("a", className, label), { href: address({ selected: stepById.get(id) }), "data-step": id });
}

// A click anywhere in the node opens the step.
function holding(step, node) {
  node.classList.toggle("selected", step === state.selected);
  return withAttributes(node, { "data-step": step.id });
}

// The words of a reason such as "rests on s4, refuted by s11".
const reasonWords = (reason) => reason.split(/([ ,]+)/);
const recheckReason = (reason) => element("p", "reason", reasonWords(reason).map((word) => (stepById.has(word) ? stepLink(word) : word)));

// Each badge leads to the step that is the reason for it.
function statusBadges(step) {
  const { status, closed_by, confirmed_by, recheck } = state.moment.statusOf(step);
  return [
    closed_by && stepLink(closed_by, `badge ${status}`, `${status} by ${closed_by}`),
    confirmed_by && stepLink(confirmed_by, "badge confirmed", `confirmed by ${confirmed_by}`),
    recheck && stepLink(reasonWords(recheck[0]).find((word) => stepById.has(word)), "badge recheck", "recheck"),
  ];
}

const marks = (step) => [
  step.person && badge("person", step.person),
  step.pinned && badge("pinned", "pinned"),
  step.shared && badge("plain", step.shared),
];

function stepHead(step, id = stepLink(step.id), ...more) {
  return element(
    "div", "head", id,
    element("span", `kind ${step.kind}`, step.kind),
    step.concludes && badge("outcome", "conclusion"),
    statusBadges(step),
    marks(step),
    step.branch !== "main" && badge("plain", step.branch),
    step.stage && state.view !== "timeline" && element("span", "", step.stage),
    "confidence" in step && element("span", "", `confidence ${step.confidence}`),
    more,
  );
}

function quote(id, limit = QUOTED) {
  const step = stepById.get(id);
  if (!step) return element("p", "quote", stepLink(id), element("span", "aside", "is not in this export"));
  const node = element("p", "quote", stepLink(id), element("span", "", statusBadges(step), marks(step), stepText(step, limit)));
  return withAttributes(node, { "data-step": id });
}

const quotes = (term, ids = [], className = "") => ids.length > 0 && entries(term, [paged(ids, (id) => quote(id), 10)], className);

// The only links that leave the page are those that Python built from the remote and a commit.
function citation({ label, url, commit, excerpt }) {
  const name = element("code", "", highlighted(label));
  const link = url && withAttributes(element("a", "", name), { href: url, target: "_blank", rel: "noreferrer", title: `At ${commit}` });
  return element(
    "p", excerpt ? "source excerpted" : "source",
    link || [name, commit && element("span", "aside", ` at ${commit}`)],
    excerpt && element("span", "aside text", " “", highlighted(excerpt), "”"),
  );
}

const sourcesOf = (step) => step.sources && entries("sources", [paged(step.sources, citation, 10)]);

// The links that cross to or from another session, which the graph cannot draw as arcs.
const crossings = (step) => (linksCount(step) ? step.links.filter(([, id]) => isOwn(step) !== isOwn(stepById.get(id))) : []);
const linkBadge = ([field, id]) => stepLink(id, `badge ${field}`, `${data.verbs[field][0]} ${id}`);

const card = (className, ...children) => element("div", `card ${className}`, children);
const entry = (step, ...body) => holding(step, element("div", "entry", stepHead(step), body));
const heading = (title, remark) => element("h2", "", title, remark && element("span", "", remark));

function facts(...terms) {
  return present(terms).length > 0 && element("dl", "", terms);
}
