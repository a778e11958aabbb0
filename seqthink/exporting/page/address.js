// The URL says what is shown, and the browser's history also keeps the place in it.
// Each page has its own `address`, and a `stateAt` for what only it puts there.

// What the page shows. Only `show` changes it.
const state = { view: null, search: null, selected: null, unfolded: new Set(), printing: false };

function fragment(parts) {
  const given = new URLSearchParams(Object.entries(parts).filter(([, value]) => value));
  return `#${given}`.replace(/%3A|%2F|%2C/g, decodeURIComponent);
}

const isPlainClick = (event) => !(event.metaKey || event.ctrlKey || event.shiftKey);

function placeLink(label, changes, className = "place") {
  const link = withAttributes(element("a", className, label), { href: address(changes) });
  link.onclick = (event) => {
    if (!isPlainClick(event)) return;
    event.preventDefault();
    go(changes);
    if (!document.activeElement.checkVisibility({ visibilityProperty: true }) || document.activeElement === document.body) focusText();
  };
  return link;
}

const SCROLLED = [...document.querySelectorAll("[data-scrolls]")];
let currentRun = null;
let pendingSave = null;

function save() {
  clearTimeout(pendingSave);
  const place = { scrolled: SCROLLED.map((node) => node.scrollTop), unfolded: [...state.unfolded] };
  history.replaceState(place, "", new URL(address(), location.href));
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
  // Some systems drop the fragment when they hand a file to the browser, so the page has it too.
  const parts = new URLSearchParams(location.href.includes("#") ? location.hash.slice(1) : { step: data.start });
  const { scrolled, unfolded = [] } = history.state ?? {};
  const query = parts.get("q") ?? "";
  show({
    view: (tabs.find((tab) => tab.dataset.view === parts.get("view")) ?? tabs[0]).dataset.view,
    selected: stepById.get(parts.get("step")) ?? null,
    search: query === state.search?.query ? state.search : searchFor(query),
    unfolded: `${unfolded}` === `${[...state.unfolded]}` ? state.unfolded : new Set(unfolded),
    ...stateAt(parts),
  });
  if (scrolled) scrolled.forEach((top, at) => (SCROLLED[at].scrollTop = top));
  else if (state.selected) reveal(state.selected, "center");
}
