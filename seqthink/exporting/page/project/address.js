// All that is chosen is in the URL: #path=src/&kind=decision&only=changed&q=retry&step=k7f3q9xw2m:s4
// A session's is #session=k7f3q9xw2m.

function address(changes = {}) {
  const { view, session, path, kind, flag, search, selected } = { ...state, ...changes };
  return fragment({ view: view !== "knowledge" && !session && view, session: session?.id, path, kind, only: flag, q: search.query, step: selected?.id });
}

// Whatever the URL names that this page lacks is left at its default.
function stateAt(parts) {
  const among = (choices, name) => (Object.hasOwn(choices, parts.get(name)) ? parts.get(name) : null);
  const session = sessionById.get(parts.get("session")) ?? null;
  return {
    session,
    ...(session && { view: "sessions" }),
    path: parts.get("path") ?? "",
    kind: among(KINDS, "kind"),
    flag: among(FLAGS, "only"),
  };
}

// On a narrow screen the pane covers the view, so whatever changes the view closes it.
const viewChanges = (view) => ({ view, session: null, ...(narrow.matches && { selected: null }) });

function pathLink(path, label, className = "place") {
  const link = placeLink(label, { view: "knowledge", session: null, selected: null, path }, className);
  return withAttributes(link, { "data-key": `path ${path}` });
}

function sessionLink(session, className = "place") {
  const changes = { ...viewChanges("sessions"), session, path: "", kind: null, flag: null, search: searchFor("") };
  return withAttributes(placeLink(prose(session.title), changes, className), { "data-key": `session ${session.id}` });
}
