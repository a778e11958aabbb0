// Building elements. A step's text only ever becomes a text node: nothing here parses HTML.

const byId = (id) => document.getElementById(id);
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

function shape(tag, attributes) {
  return withAttributes(document.createElementNS(byId("lines").namespaceURI, tag), attributes);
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

// Long lists grow on request, so that a view costs the same at any size.
function paged(items, render, size) {
  const rest = items.slice(size);
  const more = button("more", `Show more (${number(rest.length)} left)`, () => {
    const added = present(paged(rest, render, 100));
    more.replaceWith(...added);
    (added[0].querySelector("button") ?? added[0].closest("[tabindex]"))?.focus();
  });
  return [items.slice(0, size).map(render), rest.length > 0 && more];
}
