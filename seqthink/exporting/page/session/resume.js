// The first view, which is read from the top: the outcome, then each step once, oldest first.

const SETTLED = "Settled or revised";
const THOUGHTS = "Thoughts";
const EXPLAINED = { [data.recheck]: "These rest on something that no longer stands.", [data.retracted]: data.retractedMeans };

function resumeView(moment, matches) {
  const sections = new Map([...data.sections, THOUGHTS, SETTLED, data.retracted, data.elsewhere].map((title) => [title, []]));
  for (const step of [...moment.steps, ...moment.others].filter(matches)) sections.get(sectionFor(step)).push(step);
  const lastThought = moment.steps.findLast((step) => step.number);
  const concluded = lastThought?.concludes && moment.statusOf(lastThought).status === "live" && !state.search.pattern;
  const cited = moment.completion?.evidence_step_ids ?? [];
  const matters = (step) => cited.includes(step.id) || (isOwn(step) && (step.concludes || isConclusion(step)));
  const isOvertaken = (step) => hasFallen(step) && closerOf(step) && !isOwn(closerOf(step));
  const overtaken = everyStep.filter((step) => isOvertaken(step) && matters(step));
  return [
    moment.completion && matches(OUTCOME) && [heading("Outcome"), outcomeCard(moment.completion, overtaken)],
    !moment.completion && !state.search.pattern && overtakenNotice(overtaken),
    !moment.completion && concluded && [heading("Conclusion"), card("outcome", stepText(lastThought))],
    [...sections].map(([title, held]) => held.length > 0 && [
      heading(title, number(held.length)),
      EXPLAINED[title] && element("p", "aside", EXPLAINED[title]),
      withAttributes(sectionBody(title, held), { "data-section": title }),
    ]),
  ];
}

// A chain of thoughts is read in order, so its revised thoughts stay in their places.
function sectionFor(step) {
  const section = state.moment.statusOf(step).section ?? (linksCount(step) ? SETTLED : data.retracted);
  return step.number && step.kind.startsWith("thought") && [data.notes, SETTLED].includes(section) ? THOUGHTS : section;
}

function sectionBody(title, held) {
  if (title === THOUGHTS) return card("", paged(title, held, stepEntry, 60));
  if ([data.ruledOut, data.retracted].includes(title)) return card("", pagedFromEnd(title, held, deadEnd(held), 20));
  const [pinned, rest] = [held.filter((step) => step.pinned), held.filter((step) => !step.pinned)];
  return card(title === data.recheck ? "recheck" : "", pinned.map(stepEntry), pagedFromEnd(title, rest, stepEntry, 20));
}

function outcomeCard(completion, overtaken) {
  const text = (words) => element("p", "text", prose(words));
  return card(
    overtaken.length ? "outcome dated" : "outcome",
    text(completion.outcome || "Finalized without a stated outcome."),
    overtakenNotice(overtaken),
    completion.rationale && text(completion.rationale),
    facts(
      quotes("evidence", completion.evidence_step_ids),
      Object.entries(data.completionLists).map(([field, label]) => entries(label, completion[field]?.map(text))),
    ),
  );
}

function stepEntry(step) {
  const { recheck } = state.moment.statusOf(step);
  const grounds = step.kind === "decision" || recheck ? targets(step, "based_on") : [];
  const crossed = (field) => crossings(step).filter(([name]) => name === field).map(([, id]) => id);
  const quoted = Object.entries(data.verbs).map(([field, [verb]]) =>
    field === "based_on" && grounds.length ? quotes(verb, grounds) : isOwn(step) && quotes(verb, crossed(field), field),
  );
  return entry(step, stepText(step), recheck?.map(recheckReason), facts(quoted, sourcesOf(step), !isOwn(step) && entries("session", [sessionLead(step)])));
}

// Neighbours that one step closed together share its reason, which follows the last of them.
function deadEnd(held) {
  const closer = (step) => step && state.moment.statusOf(step).closed_by;
  const next = new Map(held.map((step, at) => [step, held[at + 1]]));
  return (step) => {
    if (!closer(step)) return stepEntry(step);
    const last = closer(next.get(step)) !== closer(step);
    const node = entry(step, stepText(step), last && facts(entries("because", [quote(closer(step), WHOLE)])));
    node.classList.toggle("continued", !last);
    return node;
  };
}
