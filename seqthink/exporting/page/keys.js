// The keyboard.

function onKeys(node, actions) {
  node.addEventListener("keydown", (event) => {
    const typing = event.target === byId("search") && node !== event.target;
    // Ctrl and Alt together are AltGr, which many keyboards need for brackets.
    if (typing || event.metaKey || event.ctrlKey !== event.altKey || !Object.hasOwn(actions, event.key)) return;
    if (event.key === "Enter" && event.target.matches("a, button")) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}

function moveSelection(rows) {
  const shown = state.moment.steps;
  const from = isOwn(state.selected) ? state.selected.place : Math.floor(byId("graph").scrollTop / ROW) - Math.sign(rows);
  go({ selected: shown[Math.max(0, Math.min(from + rows, shown.length - 1))] ?? null }, "steps");
}

// Outside the graph the focus follows at once. Inside, it stays for the arrow keys until Enter.
function browse(rows) {
  moveSelection(rows);
  if (state.selected && document.activeElement !== byId("graph")) focusDetail();
}

function switchTab(by) {
  const offered = tabs.filter((tab) => tab.offsetWidth);
  const tab = offered.at((offered.indexOf(document.activeElement) + by) % offered.length);
  go({ view: tab.dataset.view }, "tabs");
  tab.focus();
}

const screenful = () => Math.floor(byId("graph").clientHeight / ROW);

function listenToKeys() {
  onKeys(document, {
    "/": () => byId("search").select(),
    "[": () => travelBy(-1),
    "]": () => travelBy(1),
    j: () => browse(1),
    k: () => browse(-1),
    Escape: closeDetail,
  });
  onKeys(byId("graph"), {
    ArrowDown: () => moveSelection(1),
    ArrowUp: () => moveSelection(-1),
    PageDown: () => moveSelection(screenful()),
    PageUp: () => moveSelection(-screenful()),
    Home: () => moveSelection(-steps.length),
    End: () => moveSelection(steps.length),
    Enter: () => {
      moveSelection(0);
      focusDetail();
    },
  });
  onKeys(byId("tabs"), { ArrowRight: () => switchTab(1), ArrowLeft: () => switchTab(-1) });
  onKeys(byId("search"), {
    Enter: (event) => goToHit(event.shiftKey),
    Escape: () => (state.selected ? focusDetail() : go({ search: searchFor("") }, "search")),
  });
}
