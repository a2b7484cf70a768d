// Building and updating the page. Text only ever enters as text nodes, so a label cannot become markup.

export const $ = (id) => document.getElementById(id);
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// Leaves equal text alone, so that a screen reader does not say it again.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function showText(target, text) {
  target.hidden = !text;
  setText(target, text || "");
}

export function setName(target, name) {
  target.setAttribute("aria-label", name);
  target.title = name;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  return svg;
}

// A title over a note, and more that follows the note or, on a narrow screen, goes under it. `show` changes all three.
export function twoLines(...texts) {
  const parts = [element("p", "strong"), element("span"), element("span", "more")];
  const made = element("div", "grow", parts[0], element("p", "note", parts[1], parts[2]));
  parts[0].dir = "auto";
  made.show = (...latest) => parts.forEach((part, index) => showText(part, latest[index]));
  made.show(...texts);
  return made;
}

// A row stays the same node for as long as its key is listed, so it keeps its focus and goes on playing.
// `makeRow` builds one, and may give it a `show(item, index)` that keeps it current.
export function showRows(list, items, keyOf, makeRow) {
  const keys = items.map(keyOf);
  const rows = new Map([...list.children].map((row) => [row.key, row]));
  const focused = [...list.children].findIndex((row) => row.contains(document.activeElement));
  for (const [key, row] of rows) if (!keys.includes(key)) row.remove();
  items.forEach((item, index) => {
    const row = rows.get(keys[index]) ?? Object.assign(makeRow(item), { key: keys[index] });
    row.show?.(item, index);
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
  });
  if (focused >= 0 && !list.contains(document.activeElement)) focusNear(list, focused);
}

function focusNear(list, index) {
  const neighbour = list.children[index] ?? list.lastElementChild;
  const target = neighbour?.querySelector("summary, button:not([hidden]), input") ?? list.closest("[tabindex], dialog");
  target?.focus({ preventScroll: true });
}
