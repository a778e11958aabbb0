// What surrounds a view: the tabs, the pane of the selected step, the keys, the theme and printing.
// Each page has its own `draw`, `drawView`, `detailOf`, `viewChanges`, `hits` and `goToHit`.

const narrow = matchMedia("(max-width: 960px)");
const tabs = [...byId("tabs").children];
const panelOf = (tab) => byId(tab.getAttribute("aria-controls"));
const currentTab = () => tabs.find((tab) => tab.dataset.view === state.view);
const entriesInView = () => [...byId("view").querySelectorAll(".entry, .point")];
const entryOf = (step) => entriesInView().find((node) => node.dataset.step === step?.id);

function show(changes) {
  const before = { ...state };
  const pane = byId("detail");
  const paneHadFocus = pane.contains(document.activeElement);
  Object.assign(state, changes);
  // A tab with a panel of its own is only for a screen too narrow to have that beside the text.
  if (panelOf(currentTab()) !== byId("view") && !narrow.matches) state.view = tabs[0].dataset.view;
  const changed = (...keys) => keys.some((key) => state[key] !== before[key]);
  const { selected, search } = state;

  if (changed("search")) [currentHit, byId("search").value] = [null, search.query];
  if (changed("selected") && selected) currentHit = selected;
  if (changed("view")) drawTabs();
  // The pane may take some of the text's width, and its step must not jump when the lines rewrap.
  const anchor = pane.hidden === Boolean(selected) && entryOf(selected ?? before.selected);
  const top = anchor && anchor.getBoundingClientRect().top;
  pane.hidden = !selected;
  draw(changed, before);
  if (anchor?.isConnected) byId("reading").scrollTop += anchor.getBoundingClientRect().top - top;
  for (const node of entriesInView()) node.classList.toggle("selected", node.dataset.step === selected?.id);
  drawFound();

  if (selected) redraw(pane, withAttributes(button("close", "×", closeDetail), { "aria-label": "Close" }), detailOf(selected));
  if (changed("selected")) pane.scrollTop = 0;
  if (paneHadFocus && selected && (changed("selected") || document.activeElement === document.body)) pane.focus();
  if (paneHadFocus && !selected) returnFocus();
}

// Scrolls the view to a step, and first unfolds any list that hides it.
function reveal(step, block = "nearest") {
  if (!entryOf(step)) {
    sought = step;
    drawView();
    sought = null;
  }
  entryOf(step)?.scrollIntoView({ block });
}

function drawTabs() {
  document.body.dataset.view = state.view;
  for (const tab of tabs) {
    const current = tab.dataset.view === state.view;
    withAttributes(tab, { "aria-selected": current, tabindex: current ? 0 : -1 });
  }
  byId("view").setAttribute("aria-labelledby", `tab-${state.view}`);
}

// So that Space and the arrow keys scroll what is shown.
function focusText() {
  const panel = panelOf(currentTab());
  (panel === byId("view") ? byId("reading") : panel).focus({ preventScroll: true });
}

let opener = null; // what had the focus before the pane took it

function focusDetail() {
  if (!byId("detail").contains(document.activeElement)) opener = document.activeElement;
  byId("detail").focus();
}

function returnFocus() {
  const isThere = opener?.isConnected && opener !== document.body;
  (isThere ? opener : successorOf(opener ?? document.body, panelOf(currentTab()))).focus({ preventScroll: true });
}

function closeDetail() {
  if (state.selected) go({ selected: null });
}

function onClick(event) {
  const node = event.target.closest("a, button, [data-step]");
  if (!node?.dataset.step || !isPlainClick(event) || !(node.matches("a, .row") || getSelection().isCollapsed)) return;
  event.preventDefault();
  const list = node.closest("[role=listbox]"); // it keeps the focus, for the arrow keys
  if (!list && !byId("detail").contains(node)) opener = node.matches("a") ? node : node.querySelector("a");
  go({ selected: stepById.get(node.dataset.step) });
  (list ?? byId("detail")).focus();
}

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

function switchTab(by) {
  const offered = tabs.filter((tab) => tab.offsetWidth);
  const tab = offered.at((offered.indexOf(document.activeElement) + by) % offered.length);
  go(viewChanges(tab.dataset.view), "tabs");
  tab.focus();
}

// A browser may forbid storage to a local file. The theme then lasts until the page is closed.
function useTheme(chosen) {
  try {
    if (chosen) localStorage.setItem("seqthink-theme", chosen);
    chosen ??= localStorage.getItem("seqthink-theme");
  } catch {}
  if (chosen) document.documentElement.dataset.theme = chosen;
}

// `alsoOnSearch` gives what else changes when a query is typed.
function start(alsoOnSearch = () => {}) {
  useTheme();
  showAddress();
  focusText();

  onKeys(document, { "/": () => byId("search").select(), Escape: closeDetail });
  onKeys(byId("tabs"), { ArrowRight: () => switchTab(1), ArrowLeft: () => switchTab(-1) });
  onKeys(byId("search"), {
    Enter: (event) => goToHit(event.shiftKey),
    Escape: () => (state.selected ? focusDetail() : go({ search: searchFor("") }, "search")),
  });
  onKeys(byId("detail"), { Enter: (event) => state.search.pattern && goToHit(event.shiftKey) });
  document.addEventListener("click", onClick);
  for (const tab of tabs) {
    tab.onclick = () => {
      go(viewChanges(tab.dataset.view));
      focusText();
    };
  }
  for (const node of SCROLLED) node.onscroll = saveSoon;
  byId("search").oninput = ({ target }) => go({ search: searchFor(target.value), ...alsoOnSearch() }, "search");
  byId("theme").onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    useTheme((document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark");
  };
  narrow.onchange = () => show({});
  window.onpopstate = showAddress;
  window.onbeforeprint = () => {
    save();
    show({ printing: true });
  };
  window.onafterprint = () => {
    show({ printing: false });
    showAddress();
  };
}
