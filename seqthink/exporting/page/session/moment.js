// The session at one moment. Python computed every status, section, span and branch (frames.py);
// this file only applies those frames in order.

const steps = data.steps;
// The steps of other sessions come last. They can be quoted and opened, but have no row in the graph.
const everyStep = [...steps, ...data.others];
const stepById = indexed(everyStep);
const isOwn = (step) => step?.place < steps.length;
const lastMoment = Math.max(0, data.frames.length - 1);

function momentAt(position) {
  const statusIndex = new Int32Array(everyStep.length).fill(-1);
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
  const has = (step) => statusIndex[step.place] >= 0;
  return {
    position,
    has,
    steps: steps.slice(0, count),
    others: data.others.filter(has),
    statusOf: (step) => (has(step) ? data.statuses[statusIndex[step.place]] : { status: "live" }),
    timeline: () => named(timeline, data.fields.timeline),
    branches: () => named(branches, data.fields.branches),
    revisionChains: () =>
      data.revisionChains.map((ids) => ids.map((id) => stepById.get(id)).filter(has)).filter((chain) => chain.length > 1),
    completion: position === lastMoment ? data.completion : null,
  };
}

const finalMoment = momentAt(lastMoment);
const momentOf = (step) => momentAt(data.frames.findIndex(([, runs]) => runs.some(([, first, last]) => first <= step.place && step.place <= last)));
