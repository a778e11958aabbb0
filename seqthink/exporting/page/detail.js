// The pane that shows all of the selected step.

function drawDetail() {
  const { selected: step, moment } = state;
  const pane = byId("detail");
  pane.hidden = !step;
  if (!step) return;
  const incoming = (field) => step.incoming.filter(([name, from]) => name === field && moment.has(from) && linksCount(from)).map(([, from]) => from.id);
  redraw(
    pane,
    stepHead(step, element("span", "id", step.id), element("span", "", clock(step.at))),
    !moment.has(step) && element("p", "notice", "Not yet recorded at this moment. ", placeLink("Go to when it was", { moment: momentOf(step) })),
    !isOwn(step) && element("p", "aside", "This step belongs to another session of the project."),
    stepText(step, Infinity),
    moment.statusOf(step).recheck?.map(recheckReason),
    facts(
      Object.entries(data.verbs).map(([field, [verb, passive]]) => [
        quotes(verb, targets(step, field), field),
        quotes(passive, incoming(field), field),
      ]),
      entries("merges", present([step.merges]), "merged"),
      entries("abandons", present([step.abandons]), "abandoned"),
      sourcesOf(step),
      Object.entries(step.lists ?? {}).map(([label, items]) => entries(label, [highlighted(items.join("; "))])),
      step.analyses?.map(({ stage, model, text }) =>
        entries(`a model's ${stage}`, [badge("plain", model), element("p", "text", prose(text))]),
      ),
      entries("details", step.details && [element("pre", "", JSON.stringify(step.details, null, 2))]),
    ),
  );
  pane.prepend(withAttributes(button("close", "×", closeDetail), { "aria-label": "Close" }));
}

let opener = null; // what had the focus before the pane took it

function focusDetail() {
  if (!byId("detail").contains(document.activeElement)) opener = document.activeElement;
  byId("detail").focus();
}

function returnFocus() {
  const fallback = state.view === "graph" ? byId("graph") : successorOf(opener ?? document.body, byId("view"));
  (opener?.isConnected && opener !== document.body ? opener : fallback).focus({ preventScroll: true });
}

function closeDetail() {
  if (state.selected) go({ selected: null });
}
