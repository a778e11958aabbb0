// Drawing what has changed, and the keys that move through the steps.

function draw(changed) {
  const choices = ["path", "kind", "flag", "search"];
  if (changed(...choices)) listing = listingOf(state);
  if (changed(...choices, "view", "unfolded")) drawMap();
  if (changed(...choices, "view", "session", "printing", "unfolded")) drawView();
  if (changed("path", "search", "view", "session")) byId("reading").scrollTop = 0;
  document.body.classList.toggle("with-pane", Boolean(state.selected));
  const subject = state.selected ? shortened(state.selected.text, 60) : state.session?.title ?? state.path;
  document.title = present([subject, data.title]).join(" · ");
}

function select(step, run) {
  if (!step) return;
  go({ selected: step }, run);
  reveal(step);
}

function goToHit(backwards) {
  const hit = nextHit(backwards);
  if (hit?.steps) go({ session: hit, search: searchFor("") });
  else select(hit, "search");
}

function browse(by) {
  const listed = stepsInView();
  const at = listed.indexOf(state.selected ?? currentHit);
  select(listed[at < 0 ? 0 : at + by], "steps");
  if (!state.selected) return;
  // So that Esc returns to this step, and not to where the browsing began.
  opener = successorOf({ dataset: { step: state.selected.id } }, byId("view"));
  byId("detail").focus();
}

// On a narrow screen, the map and the pane would hide what a search finds.
start(() => narrow.matches && { selected: null, view: state.view === "map" ? "knowledge" : state.view });
onKeys(document, { j: () => browse(1), k: () => browse(-1) });
