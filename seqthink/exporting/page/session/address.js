// The view, the step, the moment and the search are in the URL: #view=timeline&step=s5&at=s12&q=proxy

function address(changes = {}) {
  const { view, selected, moment, search } = { ...state, ...changes };
  return fragment({
    view: view !== "resume" && view,
    step: selected?.id,
    at: moment.position < lastMoment && moment.steps.at(-1)?.id,
    q: search.query,
  });
}

// Whatever the URL names that this page lacks is left at its default.
function stateAt(parts) {
  const at = stepById.get(parts.get("at"));
  const moment = at ? momentOf(at) : finalMoment;
  return { moment: moment.position === state.moment?.position ? state.moment : moment };
}
