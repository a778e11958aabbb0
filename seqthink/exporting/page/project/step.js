// How the project's page shows a step: by its kind and its date, since an id tells a newcomer nothing.

const LIVE = { status: "live" };
const statusOf = (step) => step.status ?? LIVE;
const nameOf = (step) => step.kind;
const verdictOn = (status) => status;

const day = (time) => time.slice(0, 10);
const byline = (step, otherwise) => present([day(step.at), step.person ?? otherwise, step.sharedBy && `shared by ${step.sharedBy}`]).join(" · ");
const span = (lines) => [...new Set(lines)].join("-");
const placeLabel = ({ path, lines }) => (lines ? `${path}:${span(lines)}` : path);

// A step that was ruled out is a dead end, whatever it once was.
function kindLink(step) {
  const name = step.group === "dead_end" ? KINDS.dead_end : step.kind;
  return stepLink(step.id, `kind ${name.split(" ")[0]}`, name);
}

function flagBadges(step) {
  const label = (flag) => (flag === "changed" && step.places.every((place) => place.state === "missing") ? "file gone" : FLAGS[flag]);
  const { status, closed_by } = statusOf(step);
  return [
    !step.group && closed_by && stepLink(closed_by, `badge ${status}`, status),
    step.applies && badge(holds(step) ? "plain" : "unmerged", step.applies),
    step.flags?.filter((flag) => flag !== "unmerged").map((flag) => badge(flag, label(flag))),
    step.doubt && badge("recheck", step.doubt),
  ];
}

function quote(id, limit = QUOTED) {
  const step = stepById.get(id);
  return withAttributes(element("p", "quote", element("span", "", kindLink(step), " ", flagBadges(step), stepText(step, limit))), { "data-step": id });
}

function sessionLead(step) {
  const session = sessionById.get(sessionOf(step));
  return session ? sessionLink(session) : sessionOf(step);
}

// Under a file's heading its own lines need no path.
function placesLine(step, file) {
  const label = (place) => (place.path !== file ? placeLabel(place) : place.lines && `${place.lines[0] === place.lines[1] ? "line" : "lines"} ${span(place.lines)}`);
  const labels = [...new Set(present((step.places ?? []).map(label)))];
  return [labels.slice(0, 2).map((text) => element("span", "where", highlighted(text))), labels.length > 2 && element("span", "", `and ${labels.length - 2} more`)];
}

function entry(step, file = null) {
  const reason = step.group === "dead_end" && closerOf(step);
  const head = element("div", "head", kindLink(step), flagBadges(step), placesLine(step, file), element("span", "end", byline(step)));
  const because = reason && element("p", "because", element("span", "aside", "Why not: "), stepText(reason, QUOTED));
  return holding(step, element("div", `entry ${step.group ?? ""}`, head, stepText(step, 400), because));
}
