// The views: what holds, the list of sessions, and one session.

const STEPS_SHOWN = 60; // at first, and about as many with each "Show more"
const STEPS_OF_A_FILE = 6;

function crumbs(path) {
  const above = [];
  for (let folder = path; folder; ) above.unshift((folder = parentOf(folder)));
  return [above.map((folder) => pathLink(folder, folder ? baseName(folder) : `${data.name}/`, "crumb")), baseName(path)];
}

function knowledgeHeader() {
  if (state.path) return element("header", "", element("h1", "path", crumbs(state.path)));
  return element(
    "header", "",
    element("h1", "", `What ${data.name} knows`),
    element("p", "lede", "The rules that hold, the decisions that stand, and the ideas that failed."),
    element("p", "facts", element("span", "", `From ${counted(data.sessions.length, "session")}`, data.branch && [", as of the git branch ", element("code", "", data.branch)])),
  );
}

// Each count is of what a click would list. A filter that could never list anything is left out.
function filters() {
  const { kind, flag } = state;
  const chip = (name, value, label, passes) => {
    const count = listing.here.filter(passes).length;
    const isOn = state[name] === value;
    const node = button(`chip ${value}`, [label, element("span", "count", number(count))], () => go({ [name]: isOn ? null : value }));
    return (count > 0 || isOn) && withAttributes(node, { "aria-pressed": isOn, "data-key": `${name} ${value}` });
  };
  const group = (label, chips) => present(chips).length > 0 && withAttributes(element("div", "chips", chips), { role: "group", "aria-label": label });
  return element(
    "div", "filters",
    group("Kind", Object.entries(KINDS).map(([value, label]) => chip("kind", value, `${label}s`, (step) => step.group === value && hasFlag(step, flag)))),
    group("State", Object.entries(FLAGS).map(([value, label]) => chip("flag", value, label, (step) => hasKind(step, kind) && hasFlag(step, value)))),
  );
}

function titled(title, remark, held) {
  const list = card("", paged(title, held, (step) => entry(step), 20));
  return held.length > 0 && [heading(title, remark), withAttributes(list, { "data-section": title })];
}

function fileGroups() {
  const folderOf = (group) => parentOf(`${group?.file}-`);
  const starts = new Set(listing.files.filter((group, at) => !at || folderOf(group) !== folderOf(listing.files[at - 1])));
  const size = isFolder(state.path) ? STEPS_OF_A_FILE : STEPS_SHOWN;
  const render = (group) => {
    const { file, steps: held } = group;
    const folder = folderOf(group);
    const name = isFolder(file) ? element("span", "aside", "The whole folder") : pathLink(file, baseName(file));
    const list = card("file", (isFolder(state.path) || listing.files.length > 1) && element("h3", "", name), paged(file, held, (step) => entry(step, file), size));
    const hasHeading = starts.has(group) && folder !== state.path && file !== state.path;
    return [hasHeading && element("h2", "path", pathLink(folder, folder)), withAttributes(list, { "data-file": file })];
  };
  const [first] = listing.files;
  const shown = listing.files.reduce((sum, group) => sum + Math.min(size, group.steps.length), 0);
  const files = Math.ceil((STEPS_SHOWN * listing.files.length) / shown);
  return first && [!state.path && !folderOf(first) && heading("At the top level"), paged("files", listing.files, render, files, files)];
}

function knowledgeView() {
  const sessions = state.search.pattern && !state.path && !state.kind && !state.flag ? sessionsInView() : [];
  const body = present([
    titled("Pinned", "These hold everywhere.", listing.pinned),
    fileGroups(),
    titled("Not tied to a file", "", listing.unplaced),
    titled("Not in this checkout", "Their work is on another branch, or was reverted.", listing.unmerged),
    titled("Other steps", "Evidence, notes, and what no longer stands.", listing.others),
    sessions.length > 0 && [heading("Sessions"), sessionList(sessions, 10)],
  ]);
  return [knowledgeHeader(), filters(), body.length ? body : element("p", "empty", whyEmpty())];
}

function whyEmpty() {
  const everywhere = placeLink("Search the whole project", { view: "knowledge", session: null, path: "", kind: null, flag: null });
  const isNarrowed = state.path || state.kind || state.flag || state.view === "sessions";
  if (state.search.pattern || state.kind || state.flag) return ["Nothing here matches. ", state.search.pattern && isNarrowed && everywhere];
  if (state.view === "sessions") return "Nothing yet.";
  if (state.path) return "No step cites this.";
  return steps.length || data.isPrivate ? "No constraint, decision or dead end has been recorded yet." : ["Nothing is shared yet. ", element("code", "", "seqthink share"), " adds a session."];
}

function sessionFacts(session) {
  const counts = ["constraint", "decision", "dead_end"].map((group) => [session.steps.filter((step) => step.group === group).length, KINDS[group]]);
  return [
    session.isOpen && badge("open", "open"),
    element("span", "", day(session.at)),
    session.branch && element("span", "", "on ", element("code", "", session.branch)),
    element("span", "", counted(session.steps.length, "step")),
    counts.map(([count, noun]) => count > 0 && element("span", "", counted(count, noun))),
    session.sharedBy && element("span", "", `shared by ${session.sharedBy}`),
    overtakenIn(session).length > 0 && badge("recheck", "changed by later sessions"),
  ];
}

function overtakenIn(session) {
  const isOvertaken = (step) => hasFallen(step) && closerOf(step) && sessionOf(closerOf(step)) !== session.id;
  return session.steps.filter((step) => isConclusion(step) && isOvertaken(step));
}

function sessionList(sessions, size) {
  const render = (session) =>
    element("div", "session", element("p", "name", sessionLink(session)), element("p", "facts", sessionFacts(session)), session.outcome && element("p", "text", prose(shortened(session.outcome, QUOTED))));
  return card("", paged("sessions", sessions, render, size));
}

function sessionsView() {
  const found = sessionsInView();
  return [
    element("header", "", element("h1", "", "Sessions"), element("p", "lede", "The work in which all this was learned, the latest first.")),
    found.length ? sessionList(found, 40) : element("p", "empty", whyEmpty()),
  ];
}

function sessionView(session) {
  const overtaken = overtakenIn(session);
  const found = stepsInView();
  return [
    element("header", "", element("h1", "", prose(session.title)), element("p", "facts", sessionFacts(session))),
    session.outcome
      ? [heading("Outcome"), card(overtaken.length ? "outcome dated" : "outcome", element("p", "text", prose(session.outcome)), overtakenNotice(overtaken))]
      : overtakenNotice(overtaken),
    found.length ? [heading("Steps", "in the order they were taken"), card("", paged(session.id, found, (step) => entry(step), 60))] : element("p", "empty", whyEmpty()),
    heading("Its own page", "with the graph of its steps, and a slider through time"),
    command(`seqthink open ${session.id}`),
  ];
}

function drawView() {
  const { view, session } = state;
  redraw(byId("view"), view !== "sessions" ? knowledgeView() : session ? sessionView(session) : sessionsView());
}
