// The pieces of a step that every view shows.
// Each page has its own `stepById`, `statusOf`, `nameOf` and `verdictOn`.

const WHOLE = 2000; // characters that are shown of a text without being asked for
const QUOTED = 320;

// Gives each step its place among them all, and the links that lead to it.
function indexed(steps) {
  const found = new Map(steps.map((step, place) => [step.id, Object.assign(step, { place, incoming: [] })]));
  for (const step of steps) {
    step.links = (step.links ?? []).filter(([, id]) => found.has(id));
    for (const [field, id] of step.links) found.get(id).incoming.push([field, step]);
  }
  return found;
}

const targets = (step, field) => step.links.filter(([name]) => name === field).map(([, id]) => id);
const linksCount = (step) => statusOf(step).status !== "retracted";
const hasFallen = (step) => !["live", "resolved"].includes(statusOf(step).status);
const closerOf = (step) => stepById.get(statusOf(step).closed_by);
const sessionOf = (step) => step.id.slice(0, Math.max(0, step.id.indexOf(":")));
const lookOf = (step) => step.kind.split(" ")[0];

// The last of the steps that took this one's place, one after another.
function latestRevision(step) {
  while (statusOf(step).status === "superseded" && closerOf(step)) step = closerOf(step);
  return step;
}

// A fenced block, which may lack its end if the text was shortened, or words between backticks.
const CODE = /\n?^ *(`{3,})[^`\n]*\n([^]*?)(?:\r?\n *\1 *$\r?\n?|(?![^]))|(?<!`)(`+)(?!`)([^\n]+?)(?<!`)\3(?!`)/gm;

// Code is set as code. No other markup in a step's text is interpreted.
function prose(text) {
  let done = 0;
  const parts = [...text.matchAll(CODE)].map((found) => {
    const before = highlighted(text.slice(done, found.index));
    done = found.index + found[0].length;
    return [before, element("code", found[1] ? "block" : "", highlighted(found[2] ?? found[4]))];
  });
  return [parts, highlighted(text.slice(done))];
}

// A shortened text starts near the first match, so that the match is visible.
function shortened(text, limit) {
  if (state.printing || text.length <= limit) return text;
  const match = matchesIn(text)[0]?.[0] ?? -1;
  const start = match > limit / 3 ? text.lastIndexOf(" ", match - 20) + 1 : 0;
  const end = start + limit < text.length ? "…" : "";
  return (start ? "…" : "") + text.slice(start, start + limit).replace(/[\ud800-\udbff]$/, "") + end;
}

const textClass = (step) => (hasFallen(step) ? "text fallen" : "text");
const stepLine = (step) => element("p", textClass(step), prose(shortened(step.text, 200)));

function stepText(step, limit = WHOLE) {
  const key = `${step.id} ${limit}`;
  const shown = state.unfolded.has(key) ? step.text : shortened(step.text, limit);
  const node = element("span", textClass(step), prose(shown));
  const whole = () => {
    node.remove();
    return stepText(step, Infinity);
  };
  return element("span", "words", node, shown !== step.text && expander(key, "Show all", whole));
}

function stepLink(id, className = "id", label = null) {
  const step = stepById.get(id);
  if (!step) return element("span", className, label ?? id);
  return withAttributes(element("a", className, label ?? nameOf(step)), { href: address({ selected: step }), "data-step": id });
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
  const { status, closed_by, confirmed_by, recheck } = statusOf(step);
  return [
    closed_by && stepLink(closed_by, `badge ${status}`, verdictOn(status, closed_by)),
    confirmed_by && stepLink(confirmed_by, "badge confirmed", verdictOn("confirmed", confirmed_by)),
    recheck && stepLink(reasonWords(recheck[0]).find((word) => stepById.has(word) && word !== step.id), "badge recheck", "recheck"),
  ];
}

const quotes = (term, ids = [], className = "") => ids.length > 0 && entries(term, [paged(`${term} ${ids[0]}`, ids, (id) => quote(id), 10)], className);

// Python checked the address of every link that leaves the page.
const outwardLink = (url, ...label) => withAttributes(element("a", "", label), { href: url, target: "_blank", rel: "noreferrer" });

function citation({ label, url, commit, excerpt }) {
  const name = element("code", "", highlighted(label));
  return element(
    "p", excerpt ? "source excerpted" : "source",
    url ? withAttributes(outwardLink(url, name), commit ? { title: `At ${commit}` } : {}) : [name, commit && element("span", "aside", ` at ${commit}`)],
    excerpt && element("span", "aside text", " “", prose(excerpt), "”"),
  );
}

const sourcesOf = (step) => step.sources && entries("sources", [paged(`sources ${step.id}`, step.sources, citation, 10)]);

// What only some steps have, for the pane.
const particulars = (step) => [
  entries("merges", present([step.merges]), "merged"),
  entries("abandons", present([step.abandons]), "abandoned"),
  sourcesOf(step),
  Object.entries(step.lists ?? {}).map(([label, items]) => entries(label, [highlighted(items.join("; "))])),
];

// A command to copy. Where the browser denies the clipboard, it is left selected.
function command(line) {
  const words = element("code", "", line.split(/( )/).map((word) => (word === " " ? word : element("span", "", word))));
  const copy = button("copy", "Copy", () => {
    getSelection().selectAllChildren(words);
    navigator.clipboard?.writeText(line).then(() => (copy.textContent = "Copied"), () => {});
  });
  return element("span", "command", words, copy);
}

const isConclusion = (step) => ["decision", "constraint", "dead end"].includes(step.kind);

// An outcome was written once, so it must say which of the steps behind it have fallen since.
function overtakenNotice(fallen) {
  const change = (step) => {
    const latest = latestRevision(step);
    const [term, by] = latest === step ? [statusOf(step).status, closerOf(step)] : [hasFallen(latest) ? "later" : "now", latest];
    return facts(entries("was", [quote(step.id)]), by && [entries(term, [quote(by.id)]), entries("in", [sessionLead(by)])]);
  };
  return fallen.length > 0 && element(
    "div", "notice overtaken",
    element("strong", "", "Later sessions have changed what this one concluded."),
    paged("overtaken", fallen, change, 3),
  );
}

const card = (className, ...children) => element("div", `card ${className}`, children);
const heading = (title, remark) => element("h2", "", title, remark && element("span", "", remark));

function facts(...terms) {
  return present(terms).length > 0 && element("dl", "", terms);
}
