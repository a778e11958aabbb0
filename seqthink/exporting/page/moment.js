// The session at one moment. Python computed every status, section, span and branch (frames.py);
// this file only applies those frames in order.

const data = JSON.parse(byId("data").textContent);
const steps = data.steps;
const stepById = new Map(steps.map((step, place) => [step.id, Object.assign(step, { place })]));
for (const step of steps) {
  step.links = (step.links ?? []).filter(([, id]) => stepById.has(id));
  step.incoming = [];
  for (const [field, id] of step.links) stepById.get(id).incoming.push([field, step]);
}
// Finalizing is a moment of its own, after the last step.
const lastMoment = Math.max(0, data.frames.length - (data.completion ? 0 : 1));

function momentAt(position) {
  const statusIndex = new Uint32Array(steps.length);
  const timeline = [];
  const branches = [];
  let count = 0;
  for (const [reached, runs, spans, forks] of data.frames.slice(0, position + 1)) {
    count = reached;
    for (const [index, first, last] of runs) statusIndex.fill(index, first, last + 1);
    for (const row of spans) timeline[row[0]] = row;
    for (const row of forks) branches[row[0]] = row;
  }
  const named = (rows, fields) =>
    rows.map((row) => Object.fromEntries(fields.map((field, at) => [field, row[at + 1]])));
  const has = (step) => step.place < count;
  return {
    position,
    has,
    steps: steps.slice(0, count),
    statusOf: (step) => (has(step) ? data.statuses[statusIndex[step.place]] : { status: "live" }),
    timeline: () => named(timeline, data.fields.timeline),
    branches: () => named(branches, data.fields.branches),
    revisionChains: () =>
      data.revisionChains.map((ids) => ids.map((id) => stepById.get(id)).filter(has)).filter((chain) => chain.length > 1),
    completion: position === lastMoment ? data.completion : null,
  };
}

const finalMoment = momentAt(lastMoment);
const momentOf = (step) => momentAt(data.frames.findIndex(([reached]) => reached > step.place));
const targets = (step, field) => step.links.filter(([name]) => name === field).map(([, id]) => id);

// What the page shows. Only `show` changes it.
const state = { moment: null, search: null, selected: null, view: null, printing: false };
