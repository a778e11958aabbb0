// Building elements. A step's text only ever becomes a text node: nothing here parses HTML.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clock = (time) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
const present = (children) => children.flat(Infinity).filter(Boolean);

function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of present(children)) node.append(child);
  return node;
}

function button(className, label, action) {
  return Object.assign(element("button", className, label), { type: "button", onclick: action });
}

const badge = (className, label) => element("span", `badge ${className}`, label);

// A term and its descriptions, for a <dl>.
function entries(term, values, className) {
  if (!values?.length) return null;
  return [element("dt", className, term), element("dd", "", values.map((value) => element("div", "", value)))];
}

// A button that gives way to what it stands for. The focus moves there, so that it is not lost.
// Its `key` is kept in the browser's history, so that Back and a reload find it unfolded.
function expander(key, label, content) {
  if (state.printing || state.unfolded.has(key)) return content();
  const more = button("more", label, () => {
    state.unfolded.add(key);
    const added = present([content()]);
    more.replaceWith(...added);
    withAttributes(added[0], { tabindex: -1 }).focus({ preventScroll: true });
    save();
  });
  return more;
}

// While a view is drawn to show this step, no list hides it.
let sought = null;

function restOf(key, label, rest, content) {
  if (sought && rest.some((item) => (item.steps ?? [item].flat()).includes(sought))) state.unfolded.add(key);
  return expander(key, `${label} (${number(rest.length)} left)`, content);
}

// Long lists grow on request, so that a view costs the same at any size. Paper gets them whole.
function paged(key, items, render, size, nextSize = 100) {
  if (state.printing || items.length <= size) return items.map(render);
  const rest = items.slice(size);
  return [items.slice(0, size).map(render), restOf(key, "Show more", rest, () => paged(`${key}+`, rest, render, nextSize, nextSize))];
}

// The same for a list whose end matters most.
function pagedFromEnd(key, items, render, size) {
  if (state.printing || items.length <= size) return items.map(render);
  const rest = items.slice(0, -size);
  return [restOf(key, "Show earlier", rest, () => pagedFromEnd(`${key}+`, rest, render, 100)), items.slice(-size).map(render)];
}

// The control in `holder` that stands for one which a redraw has removed, or else `holder` itself.
function successorOf(control, holder) {
  const keyOf = (node) => node.dataset.step ?? node.dataset.key;
  return [...holder.querySelectorAll("a[data-step], [data-key]")].find((node) => keyOf(node) === keyOf(control)) ?? holder;
}

function redraw(holder, ...children) {
  const focused = document.activeElement;
  const hadFocus = focused !== holder && holder.contains(focused);
  holder.replaceChildren(...present(children));
  if (hadFocus) successorOf(focused, holder).focus({ preventScroll: true });
}
