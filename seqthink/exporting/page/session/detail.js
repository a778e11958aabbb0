// What the pane shows of the selected step.

function detailOf(step) {
  const { moment } = state;
  const incoming = (field) => step.incoming.filter(([name, from]) => name === field && moment.has(from) && linksCount(from)).map(([, from]) => from.id);
  const latest = latestRevision(step);
  return [
    stepHead(step, element("span", "id", step.id), element("span", "", clock(step.at))),
    !moment.has(step) && element("p", "notice", "Not yet recorded at this moment. ", placeLink("Go to when it was", { moment: momentOf(step) })),
    stepText(step, Infinity),
    statusOf(step).recheck?.map(recheckReason),
    facts(
      !isOwn(step) && entries("session", [sessionLead(step)]),
      Object.entries(data.verbs).map(([field, [verb, passive]]) => [
        quotes(verb, targets(step, field), field),
        quotes(passive, incoming(field), field),
      ]),
      latest !== step && latest !== closerOf(step) && quotes("latest", [latest.id], "supersedes"),
      particulars(step),
      step.analyses?.map(({ stage, model, text }) =>
        entries(`a model's ${stage}`, [badge("plain", model), element("p", "text", prose(text))]),
      ),
      entries("details", step.details && [element("pre", "", JSON.stringify(step.details, null, 2))]),
    ),
  ];
}
