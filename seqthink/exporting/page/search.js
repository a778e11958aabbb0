// Search covers the outcome, and each step with its id and status, now and at the session's end.

const OUTCOME = { id: "outcome" }; // stands among the hits like a step

const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const literal = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function wordsOf(step, moment) {
  if (step === OUTCOME) {
    const { evidence_step_ids, ...texts } = moment.completion;
    return folded(present(["outcome", Object.values(texts)]).join("\n"));
  }
  step.words ??= folded(
    present([
      step.id, step.kind, step.text, step.branch, step.stage, Object.values(step.lists ?? {}),
      step.concludes && "conclusion", step.pinned && "pinned", step.person,
      step.sources?.map((source) => [source.label, source.excerpt]),
      step.analyses?.map((analysis) => analysis.text),
    ]).join("\n"),
  );
  const { status, section, confirmed_by } = moment.statusOf(step);
  const flagged = [data.ruledOut, data.recheck].includes(section);
  return present([step.words, status, flagged && folded(section), confirmed_by && "confirmed"]).join("\n");
}

// Every word of the query must occur, whatever its case and accents. The id s1 does not match s10.
function searchFor(query) {
  const words = query.split(/\s+/).filter(Boolean);
  const source = (word) => (stepById.has(folded(word)) ? `(?<![\\w:])${literal(word)}\\b` : literal(word));
  const wanted = words.map((word) => new RegExp(source(folded(word))));
  const exists = (step, moment) => (step === OUTCOME ? moment.completion : moment.has(step));
  return {
    query,
    named: stepById.get(folded(query.trim())),
    pattern: words.length ? new RegExp(`(${words.map(source).join("|")})`, "i") : null,
    matches: (step, moment) => exists(step, moment) && wanted.every((word) => word.test(wordsOf(step, moment))),
  };
}

const isLater = (hit) => !state.search.matches(hit, state.moment);

// In order, except that the step whose id was typed comes first, and later matches last.
function hits() {
  const { pattern, named, matches } = state.search;
  if (!pattern) return [];
  const found = [OUTCOME, ...everyStep].filter((step) => !isLater(step) || matches(step, finalMoment));
  const rank = (hit) => (hit === named ? 0 : isLater(hit) ? 2 : 1);
  return found.sort((a, b) => rank(a) - rank(b));
}

let currentHit = null;

function drawFound() {
  const found = hits();
  const at = found.indexOf(state.selected ?? currentHit);
  const words = at < 0 ? `${number(found.length)} found` : `${number(at + 1)} of ${number(found.length)}`;
  byId("found").textContent = state.search.pattern ? words : "";
}

function goToHit(backwards) {
  const found = backwards ? hits().reverse() : hits();
  currentHit = found[(found.indexOf(currentHit) + 1) % found.length];
  if (!currentHit) return;
  const moment = isLater(currentHit) ? finalMoment : state.moment;
  go(currentHit === OUTCOME ? { moment, view: "resume", selected: null } : { moment, selected: currentHit }, "search");
  byId("view").querySelector(currentHit === OUTCOME ? ".outcome" : ".selected")?.scrollIntoView({ block: "nearest" });
}
