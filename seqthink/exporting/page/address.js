// The view, the step, the moment and the search are in the URL, and so in the browser's history:
// #view=timeline&step=s5&at=s12&q=proxy

function address(changes = {}) {
  const { view, selected, moment, search } = { ...state, ...changes };
  const parts = {
    view: view !== "resume" && view,
    step: selected?.id,
    at: moment.position < lastMoment && moment.steps.at(-1)?.id,
    q: search.query,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

// Whatever the URL names that this page lacks is left at its default.
function stateAt(hash) {
  const parts = new URLSearchParams(hash.slice(1));
  const [view, at, query] = [parts.get("view"), stepById.get(parts.get("at")), parts.get("q") ?? ""];
  const moment = at ? momentOf(at) : finalMoment;
  return {
    view: tabs.some((tab) => tab.dataset.view === view) ? view : "resume",
    selected: stepById.get(parts.get("step")) ?? null,
    moment: moment.position === state.moment?.position ? state.moment : moment,
    search: query === state.search?.query ? state.search : searchFor(query),
  };
}

const placeLink = (label, changes) => withAttributes(element("a", "place", label), { href: address(changes) });

const SCROLLED = ["reading", "detail"];
let currentRun = null;
let pendingSave = null;

function save() {
  clearTimeout(pendingSave);
  history.replaceState(SCROLLED.map((id) => byId(id).scrollTop), "", new URL(address(), location.href));
}

// Browsers limit how often a page may write its history, which a held key or a drag would exceed.
function saveSoon() {
  clearTimeout(pendingSave);
  pendingSave = setTimeout(save, 150);
}

// Consecutive moves of one `run`, such as a drag of the slider, share one entry of the history.
function go(changes, run = null) {
  const continues = run && run === currentRun;
  if (!continues && address(changes) !== address()) {
    save();
    history.pushState(null, "", new URL(address(changes), location.href));
    currentRun = run;
  }
  show(changes);
  saveSoon();
}

function showAddress() {
  clearTimeout(pendingSave);
  currentRun = null;
  const scrolled = history.state;
  show(stateAt(location.hash));
  scrolled?.forEach((top, at) => (byId(SCROLLED[at]).scrollTop = top));
}
