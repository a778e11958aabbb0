// Finding words and "quoted phrases", whatever their case and accents.

const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f`]/g, "").toLowerCase().replaceAll("ς", "σ");
const literal = (term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");

function wordsOf(step) {
  return (step.words ??= folded(
    present([
      step.id, step.kind, step.text, step.branch, step.stage, Object.values(step.lists ?? {}),
      step.concludes && "conclusion", step.pinned && "pinned", step.person,
      step.sources?.map((source) => [source.label, source.excerpt]),
      step.places?.map((place) => place.path),
      step.analyses?.map((analysis) => analysis.text),
    ]).join("\n"),
  ));
}

// Every term of the query must occur. The id s1 does not match s10.
function searchFor(query) {
  const typed = [...query.matchAll(/["“”„]([^"“”]*)["“”]?|[^\s"“”„]+/g)];
  const terms = typed.map(([word, phrase]) => folded(phrase ?? word).trim()).filter(Boolean);
  const sources = terms.map((term) => (stepById.has(term) ? `(?<![\\w:])${literal(term)}\\b` : literal(term)));
  const wanted = sources.map((source) => new RegExp(source));
  return {
    query,
    named: stepById.get(folded(query.trim())),
    pattern: terms.length ? new RegExp(sources.join("|"), "g") : null,
    isIn: (...foldedTexts) => wanted.every((term) => foldedTexts.some((text) => term.test(text))),
  };
}

// Where the query's terms are in a text, each as [start, end].
function matchesIn(text) {
  if (!state.search.pattern) return [];
  const origins = []; // for each character of the folded text, where it came from
  let [plain, at] = ["", 0];
  for (const char of text) {
    plain += char < "`" || (char > "`" && char <= "~") ? char.toLowerCase() : folded(char);
    while (origins.length < plain.length) origins.push(at);
    at += char.length;
  }
  origins.push(at);
  return [...plain.matchAll(state.search.pattern)].map((found) => [origins[found.index], origins[found.index + found[0].length]]);
}

function highlighted(text) {
  let done = 0;
  const parts = matchesIn(text).map(([start, end]) => [text.slice(done, start), element("mark", "", text.slice(start, (done = end)))]);
  return [parts, text.slice(done)];
}

// The hit from which Enter goes on: the last one that was opened, in whatever way.
let currentHit = null;

function drawFound() {
  const found = state.search.pattern ? hits() : [];
  const at = found.indexOf(state.selected ?? currentHit);
  const words = at < 0 ? `${number(found.length)} found` : `${number(at + 1)} of ${number(found.length)}`;
  byId("found").textContent = state.search.pattern ? words : "";
}

function nextHit(backwards) {
  const found = backwards ? hits().toReversed() : hits();
  return (currentHit = found[(found.indexOf(currentHit) + 1) % found.length]);
}
