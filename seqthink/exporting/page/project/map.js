// The picture: a row for each folder and file, with a square for each step, and amber for the stale.

const MAP_ROWS = 36; // folders unfold by themselves for as long as the map stays this short
const FEW = 12; // a folder with more rows shows its fullest first, and only these until it is chosen
const SQUARE = 9;
const BAR = 99;

function treeOf(listed) {
  const nodes = new Map([["", { path: "", children: [], steps: new Set() }]]);
  const nodeAt = (path) => {
    if (!nodes.has(path)) {
      nodes.set(path, { path, children: [], steps: new Set() });
      nodeAt(parentOf(path)).children.push(nodes.get(path));
    }
    return nodes.get(path);
  };
  for (const step of listed) {
    for (const place of step.places ?? []) {
      for (let path = place.path; path; path = parentOf(path)) nodeAt(path).steps.add(step);
    }
  }
  return nodes.get("");
}

// A folder that only leads to another shares its row.
function rowsBelow(parent) {
  const joined = (node) => {
    const [only, second] = node.children;
    return only && !second && isFolder(only.path) && only.steps.size === node.steps.size ? joined(only) : node;
  };
  const rows = parent.children.map(joined).map((node) => ({ ...node, label: node.path.slice(parent.path.length) }));
  const first = (node) => (rows.length > FEW ? node.steps.size : isFolder(node.path));
  return rows.sort((a, b) => first(b) - first(a) || compare(a.label, b.label));
}

function shownBelow(parent, rows = rowsBelow(parent)) {
  const chosen = rows.findIndex((node) => isWithin(state.path, node.path));
  return rows.slice(0, isWithin(state.path, parent.path) ? Math.max(MAP_ROWS, chosen + 1) : FEW);
}

// Those on the way to the chosen path, and then level by level those that fit.
function openFolders(root) {
  const open = new Set();
  const waiting = shownBelow(root);
  for (const node of waiting) {
    const rows = shownBelow(node);
    if (isWithin(state.path, node.path) || waiting.length + rows.length <= MAP_ROWS) {
      open.add(node.path);
      waiting.push(...rows);
    }
  }
  return open;
}

function tally(held) {
  const counts = { constraint: 0, decision: 0, dead_end: 0, other: 0, stale: 0 };
  for (const step of held) counts[isStale(step) ? "stale" : step.group]++;
  return counts;
}

// Squares without room melt into a bar. It grows with the square root of their count, or a file
// would vanish beside its folder.
function bar(node, most) {
  const unit = Math.min(SQUARE, BAR / Math.sqrt(most * node.steps.size));
  const pieces = Object.entries(tally(node.steps)).filter(([, count]) => count).map(([look, count]) => {
    const piece = element("span", look);
    piece.style.width = `${Math.max(2, unit * count)}px`;
    return piece;
  });
  return withAttributes(element("span", unit === SQUARE ? "tally squares" : "tally", pieces), { "aria-hidden": true });
}

function drawMap() {
  const root = treeOf(listing.mapped);
  const open = openFolders(root);
  const most = root.children.reduce((size, node) => Math.max(size, node.steps.size), 0);
  const branch = (parent) => {
    const rows = rowsBelow(parent);
    const row = (node) => {
      const { stale } = tally(node.steps);
      const link = pathLink(node.path, [element("span", "label", node.label), bar(node, most), element("span", "count", number(node.steps.size))], isFolder(node.path) ? "node folder" : "node");
      const words = `${node.path}: ${counted(node.steps.size, "step")}${stale ? `, ${number(stale)} to review` : ""}`;
      withAttributes(link, { title: words, "aria-label": words, "aria-current": state.view !== "sessions" && node.path === state.path });
      return element("li", "", link, open.has(node.path) && node.children.length > 0 && branch(node));
    };
    return element("ul", "", paged(`map ${parent.path}`, rows, row, shownBelow(parent, rows).length));
  };
  const key = (look, label) => element("span", "", element("span", "tally", element("span", look)), label);
  redraw(
    byId("map"),
    element("h2", "", "Where it lies"),
    element("p", "legend", key("constraint", "constraint"), key("decision", "decision"), key("dead_end", "dead end"), key("stale", "to review")),
    withAttributes(pathLink("", element("span", "label", data.name), "node folder"), { "aria-current": state.view !== "sessions" && !state.path }),
    root.children.length ? branch(root) : element("p", "aside", "No step here cites a file."),
  );
}
