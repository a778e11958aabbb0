// Which steps are listed, and where. Python decided what stands, where its lines are today and
// what is wrong with it (project.py); this file only filters and sorts.

const steps = data.steps;
const stepById = indexed(steps);
const sessionById = new Map(data.sessions.map((session) => [session.id, Object.assign(session, { steps: [] })]));
for (const step of steps) sessionById.get(sessionOf(step))?.steps.push(step);

const KINDS = { constraint: "constraint", decision: "decision", dead_end: "dead end", other: "other note" };
const FLAGS = { changed: "code changed", conflict: "in conflict", recheck: "recheck", unmerged: "not merged" };

const standing = steps.filter((step) => step.group);
const isKey = (step) => step.group !== "other" || step.pinned;
const holds = (step) => !step.flags?.includes("unmerged");
const isStale = (step) => holds(step) && Boolean(step.flags);

// A folder's path ends in a slash, and the project's is empty.
const isFolder = (path) => path === "" || path.endsWith("/");
const isWithin = (path, outer) => (isFolder(outer) ? path.startsWith(outer) : path === outer);
const parentOf = (path) => path.slice(0, path.slice(0, -1).lastIndexOf("/") + 1);
const baseName = (path) => path.slice(parentOf(path).length);

// A step on a folder reaches all that is in it, so it is listed there too.
function placeIn(step, path) {
  const places = step.places ?? [];
  return places.find((place) => isWithin(place.path, path)) ?? places.find((place) => isWithin(path, place.path));
}

function isMatch(step) {
  const { search } = state;
  if (!search.pattern) return true;
  const reason = step.group === "dead_end" && closerOf(step);
  return search.isIn(wordsOf(step), reason ? wordsOf(reason) : "", `${KINDS[step.group] ?? ""} ${statusOf(step).status}`);
}

const isSessionMatch = (session) => state.search.isIn((session.words ??= folded(present([session.id, session.title, session.outcome, session.branch]).join("\n"))));

// Other notes are left out until they are asked for, or until the view is down to one file.
const hasKind = (step, kind) => (kind ? step.group === kind : isKey(step) || !isFolder(state.path));
const hasFlag = (step, flag) => !flag || step.flags?.includes(flag);

const ORDER = Object.keys(KINDS);
const byImportance = (a, b) => ORDER.indexOf(a.group) - ORDER.indexOf(b.group) || b.place - a.place;
// The folder itself and its files come before its folders.
const byPath = (a, b) => compare(parentOf(`${a}-`), parentOf(`${b}-`)) || compare(a, b);
const compare = (a, b) => (a > b) - (a < b);

// The knowledge view as groups of steps, in the order in which they are read.
function listingOf({ path, kind, flag, search }) {
  const matching = standing.filter(isMatch);
  const here = matching.filter((step) => !path || placeIn(step, path));
  const chosen = here.filter((step) => hasKind(step, kind) && hasFlag(step, flag)).sort(byImportance);
  const byFile = new Map();
  const [pinned, unplaced, unmerged] = [[], [], []];
  for (const step of chosen) {
    const file = placeIn(step, path)?.path;
    if (!holds(step)) unmerged.push(step);
    else if (step.pinned && step.group !== "dead_end") pinned.push(step);
    else if (file === undefined) unplaced.push(step);
    else byFile.set(file, byFile.get(file) ?? []).get(file).push(step);
  }
  const files = [...byFile.keys()].sort(byPath).map((file) => ({ file, steps: byFile.get(file) }));
  const listed = new Set(chosen);
  const others = search.pattern && !kind && !flag ? steps.filter((step) => !listed.has(step) && (!path || placeIn(step, path)) && isMatch(step)).reverse() : [];
  const inOrder = [pinned, files.map((group) => group.steps), unplaced, unmerged, others].flat(2);
  const mapped = matching.filter((step) => (kind ? step.group === kind : isKey(step)) && hasFlag(step, flag) && (flag || holds(step)));
  return { here, pinned, files, unplaced, unmerged, others, mapped, steps: inOrder };
}

let listing = null;

const stepsInView = () => (state.view === "sessions" ? state.session?.steps.filter(isMatch) ?? [] : listing.steps);
const sessionsInView = () => data.sessions.filter((session) => !state.search.pattern || isSessionMatch(session));
const hits = () => (state.view === "sessions" && !state.session ? sessionsInView() : stepsInView());
