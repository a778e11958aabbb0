// What the pane shows of the selected step: its lines, its grounds, its history and its session.

const part = (title, ...body) => present(body).length > 0 && element("section", "part", element("h2", "", title), body);
const quoteList = (key, ids) => paged(key, ids, (id) => quote(id), 8);

function detailOf(step) {
  const session = sessionById.get(sessionOf(step));
  const reason = step.group === "dead_end" && closerOf(step);
  const from = (field) => step.incoming.filter(([name, by]) => name === field && linksCount(by)).map(([, by]) => by.id);
  return [
    element("div", "head", kindLink(step), step.pinned && badge("pinned", "pinned"), flagBadges(step)),
    element("div", step.text.length > QUOTED ? "statement long" : "statement", stepText(step, Infinity)),
    element("p", "facts", element("span", "", byline(step, "by an agent")), element("code", "id", step.id)),
    successorNotice(step),
    doubtNotice(step),
    reason && part("Why not", quote(reason.id, WHOLE)),
    part("Cited lines", paged(`places ${step.id}`, step.places ?? [], (place) => citedLines(place, holds(step)), 5)),
    part("Grounds", quoteList(`grounds ${step.id}`, targets(step, "based_on"))),
    historyPart(step),
    part("What rests on it", quoteList(`dependents ${step.id}`, from("based_on"))),
    facts(["refutes", "resolves", "confirms", "retracts"].map((field) => quotes(data.verbs[field][0], targets(step, field), field)), particulars(step)),
    session && part("Session", element("p", "name", sessionLink(session)), session.outcome && element("p", "aside text", prose(shortened(session.outcome, QUOTED)))),
    settlingPart(step),
  ];
}

// A person who keeps one of two rivals replaces the other with a note that confirms the first.
function successorNotice(step) {
  const latest = latestRevision(step);
  if (latest === step) return null;
  const kept = latest.kind === "note" ? targets(latest, "confirms") : [];
  return element(
    "div", "notice successor",
    element("strong", "", hasFallen(latest) ? "This was replaced, and its last revision fell too." : "This was replaced. What stands now:"),
    [latest.id, ...kept].map((id) => quote(id)),
  );
}

function doubtNotice(step) {
  const reasons = statusOf(step).recheck;
  if (!reasons) return null;
  const named = new Set(reasons.flatMap(reasonWords).filter((word) => stepById.has(word) && word !== step.id));
  const isConflict = step.flags?.includes("conflict");
  return element(
    "div", "notice doubt",
    element("strong", "", isConflict ? "Another line of work judged this differently." : "This rests on something that no longer stands."),
    (step.rivals ?? [...named]).map((id) => quote(id)),
  );
}

// Lines whose work is not here have not changed: they never arrived.
function citedLines(place, isHere) {
  const { state: fate, url, code } = place;
  const quoted = data.code[code] ?? {};
  const indent = Math.min(...(quoted.lines ?? []).map(([, , text]) => text.search(/\S/)).filter((at) => at >= 0));
  const line = ([sign, at, text]) =>
    element("span", { "-": "line removed", "+": "line added" }[sign] ?? "line", element("span", "number", `${at || ""} ${sign}`), element("span", "", text.slice(indent) || " "));
  return element(
    "figure", "cited",
    element(
      "figcaption", "",
      pathLink(place.path, placeLabel(place)),
      isHere && { changed: badge("changed", place.isGone ? "lines gone" : "changed since"), missing: badge("changed", "file gone") }[fate],
      url && outwardLink(url, "as cited ↗"),
    ),
    quoted.lines?.length > 0 && element("pre", "", quoted.lines.map(line)),
    quoted.more && element("p", "aside", `… ${counted(quoted.more, "more line")}`),
    quoted.commit && element("p", "aside", "Changed in ", element("code", "", quoted.commit.id), " ", prose(quoted.commit.about)),
  );
}

// Every revision of the step in any session, and what confirmed or closed each, oldest first.
function historyOf(step) {
  const revisions = new Set([step]);
  const verdicts = new Map();
  for (const each of revisions) {
    for (const id of targets(each, "supersedes")) revisions.add(stepById.get(id));
    for (const [field, by] of each.incoming) {
      if (field === "supersedes") revisions.add(by);
      else if (field === "confirms" && linksCount(by)) verdicts.set(by, "confirmed");
    }
    if (closerOf(each)) verdicts.set(closerOf(each), statusOf(each).status);
  }
  const points = [...new Set([...revisions, ...verdicts.keys()])].sort((a, b) => a.place - b.place);
  return points.map((each) => ({ step: each, verdict: !revisions.has(each) && verdicts.get(each) }));
}

function historyPart(selected) {
  const points = historyOf(selected);
  const point = ({ step, verdict }) => {
    const head = element("div", "head", verdict ? stepLink(step.id, `kind ${verdict}`, `${verdict} by`) : [kindLink(step), flagBadges(step)], element("span", "end", day(step.at)));
    const look = verdict || (hasFallen(step) ? "superseded" : lookOf(step));
    return holding(step, element("div", `point ${look}`, head, stepText(step, QUOTED), element("p", "aside", "in ", sessionLead(step))));
  };
  const toldAbove = selected.group === "dead_end" && closerOf(selected) ? 2 : 1;
  return points.length > toldAbove && part("History", pagedFromEnd(`history ${points[0].step.id}`, points, point, 12));
}

function settlingPart(step) {
  if (!step.settle) return null;
  const commands = () => facts(Object.entries(step.settle).map(([answer, line]) => entries(answer, [command(line)])));
  if (!isStale(step)) return element("div", "part", expander("settle", "Reword or retire it…", commands));
  return part("Settle it", commands(), element("p", "aside", "Or walk through all such steps with ", element("code", "", "seqthink review"), "."));
}
