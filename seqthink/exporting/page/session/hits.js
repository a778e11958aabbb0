// Search covers the outcome, and each step with its id and status, now and at the session's end.

const OUTCOME = { id: "outcome" }; // stands among the hits like a step

function isMatch(step, moment = state.moment) {
  if (step === OUTCOME) {
    const { evidence_step_ids, ...texts } = moment.completion ?? {};
    return Boolean(moment.completion) && state.search.isIn(folded(present(["outcome", Object.values(texts)]).join("\n")));
  }
  if (!moment.has(step) || !state.search.pattern) return moment.has(step);
  const { status, section, confirmed_by } = moment.statusOf(step);
  const flagged = [data.ruledOut, data.recheck].includes(section);
  return state.search.isIn(wordsOf(step), present([status, flagged && folded(section), confirmed_by && "confirmed"]).join("\n"));
}

const isLater = (hit) => !isMatch(hit);

// In order, except that the step whose id was typed comes first, and later matches last.
function hits() {
  const { pattern, named } = state.search;
  if (!pattern) return [];
  const found = [OUTCOME, ...everyStep].filter((step) => isMatch(step) || isMatch(step, finalMoment));
  const rank = (hit) => (hit === named ? 0 : isLater(hit) ? 2 : 1);
  return found.sort((a, b) => rank(a) - rank(b));
}

function goToHit(backwards) {
  const hit = nextHit(backwards);
  if (!hit) return;
  const moment = isLater(hit) ? finalMoment : state.moment;
  go(hit === OUTCOME ? { moment, view: "resume", selected: null } : { moment, selected: hit }, "search");
  if (hit === OUTCOME) byId("view").querySelector(".outcome").scrollIntoView({ block: "nearest" });
  else reveal(hit);
}
