// How a session's page shows a step: by its id, as it stood at the slider's moment.

const statusOf = (step) => state.moment.statusOf(step);
const nameOf = (step) => step.id;
const verdictOn = (status, by) => `${status} by ${by}`;

const marks = (step) => [
  step.person && badge("person", step.person),
  step.pinned && badge("pinned", "pinned"),
  step.applies && badge("unmerged", step.applies),
  step.shared && badge("plain", step.shared),
];

function stepHead(step, id = stepLink(step.id), ...more) {
  return element(
    "div", "head", id,
    element("span", `kind ${lookOf(step)}`, step.kind),
    step.concludes && badge("outcome", "conclusion"),
    statusBadges(step),
    marks(step),
    step.branch && badge("plain", step.branch),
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

// Another session has a page of its own, which only a command can make.
function sessionLead(step) {
  if (isOwn(step)) return "this session";
  return [element("span", "text", prose(data.titles[sessionOf(step)] ?? sessionOf(step))), command(`seqthink open ${step.id}`)];
}

// The links that cross to or from another session, which the graph cannot draw as arcs.
const crossings = (step) => (linksCount(step) ? step.links.filter(([, id]) => isOwn(step) !== isOwn(stepById.get(id))) : []);
const linkBadge = ([field, id]) => stepLink(id, `badge ${field}`, `${data.verbs[field][0]} ${id}`);

const entry = (step, ...body) => holding(step, element("div", "entry", stepHead(step), body));
