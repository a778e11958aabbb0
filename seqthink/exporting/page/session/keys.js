// The keys that move through the steps and through time.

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

const screenful = () => Math.floor(byId("graph").clientHeight / ROW);

function listenToKeys() {
  onKeys(document, {
    "[": () => travelBy(-1),
    "]": () => travelBy(1),
    j: () => browse(1),
    k: () => browse(-1),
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
}
