// Small parts that the page is built from. Text only ever enters as text nodes, so a label cannot become markup.

import { call } from "./api.js";

export const $ = (id) => document.getElementById(id);
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const loudness = (decibels) => Math.min(1, Math.max(0, 1 + decibels / 80));

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// Leaves equal text alone, so that a screen reader does not say it again.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function showNotice(target, text) {
  target.hidden = !text;
  setText(target, text ?? "");
}

export function twoLines(title, note) {
  return element("div", "grow", element("p", "strong", title), element("p", "note", note));
}

function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  return svg;
}

let toastTimer;
export function toast(text) {
  showNotice($("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => showNotice($("toast"), null), 3000 + 60 * text.length);
}

export function report(error) {
  if ($("teach").open) showNotice($("teach-notice"), error.message);
  else toast(error.message);
}

// A handler that cannot run twice at once, and whose failure is shown.
export function action(work) {
  return async ({ currentTarget }) => {
    currentTarget.disabled = true;
    try {
      await work();
    } catch (error) {
      report(error);
    } finally {
      currentTarget.disabled = false;
    }
  };
}

// Make a change, and pass on what the device advises about it.
export async function change(done, method, route, options) {
  const result = await call(method, route, options);
  toast([done, ...(result.advice ?? [])].join(" "));
}

export function button(className, content, work) {
  const made = element("button", className, content);
  made.onclick = action(work);
  return made;
}

export function iconButton(name, description, work) {
  const made = button(`icon ${name}`, icon(name), work);
  made.setAttribute("aria-label", description);
  made.title = description;
  return made;
}

const player = new Audio();
let playing = null;

function stop() {
  player.pause();
  URL.revokeObjectURL(player.src);
  playing?.replaceChildren(icon("play"));
  playing = null;
}
player.onended = stop;

export function playButton(description, route) {
  const made = iconButton("play", description, async () => {
    if (playing === made) return stop();
    const sound = await call("GET", route);
    stop();
    player.src = URL.createObjectURL(sound);
    await player.play();
    playing = made;
    made.replaceChildren(icon("stop"));
  });
  return made;
}
