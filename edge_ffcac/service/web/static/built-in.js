// The sounds that need no teaching: searching them, and the few that an empty device offers first.

import { call, latestOnly, REFUSED } from "./api.js";
import { announce, withProgress } from "./changes.js";
import { forget } from "./classes.js";
import { action } from "./controls.js";
import { $, element, showRows, showText, twoLines } from "./dom.js";
import { openDialog, report } from "./messages.js";
import { state } from "./state.js";
import { plural, quoted } from "./words.js";

const SUGGESTED = [
  { name: "Smoke detector, smoke alarm", label: "smoke alarm" },
  { name: "Doorbell", label: "doorbell" },
  { name: "Dog", label: "dog" },
  { name: "Baby cry, infant cry", label: "crying baby" },
  { name: "Shatter", label: "breaking glass" },
  { name: "Knock", label: "knock" },
];
const MOST_SHOWN = 30;

const classOf = (name) => state.classes.find(({ known }) => known === name);
const search = (text) => call("GET", "known", { query: { search: text } });

async function suggested() {
  const names = new Set((await search("")).map(({ name }) => name));
  return SUGGESTED.filter(({ name }) => names.has(name));
}

// It stays while the user switches several on, and goes once they teach a sound or come back later.
export async function showWelcome() {
  const welcome = $("welcome").hidden ? !state.classes.length : state.classes.every(({ known }) => known);
  if (welcome) {
    // An extractor that names no sounds refuses. Teaching is then all that there is to offer.
    const sounds = await suggested().catch((error) => (error.status === REFUSED ? [] : Promise.reject(error)));
    showSounds($("suggested"), sounds);
    $("welcome-built-in").hidden = $("welcome-more").hidden = !sounds.length;
  }
  $("welcome").hidden = !welcome;
}

const read = latestOnly((text) => (text ? search(text) : suggested()));

export async function showBuiltIn() {
  if (!$("built-in").open) return;
  const text = $("built-in-search").value.trim();
  const sounds = await read(text).catch(report);
  if (!sounds) return;
  showSounds($("built-in-sounds"), sounds.slice(0, MOST_SHOWN));
  const more =
    sounds.length > MOST_SHOWN && `And ${plural(sounds.length - MOST_SHOWN, "other")}. Type more to find them.`;
  showText($("built-in-note"), sounds.length ? more : "None has that name. You can still teach it yourself.");
}

const showSounds = (list, sounds) => showRows(list, sounds, ({ name, label }) => `${name} ${label}`, soundRow);

function soundRow({ name, label, other_names: others = [] }) {
  const input = Object.assign(element("input"), { type: "checkbox" });
  input.setAttribute("role", "switch");
  const toggle = action(async () => {
    if (classOf(name)) return forget(classOf(name));
    announce(
      `It now listens for ${quoted(label)}.`,
      await withProgress("Learning…", "POST", "known", { body: { name, label } }),
    );
  });
  // The switch moves only once the device has changed.
  input.onclick = (event) => {
    event.preventDefault();
    toggle(event);
  };
  const row = element("li", "", element("label", "switch grow", twoLines(label, others.join(", ")), input));
  row.show = () => (input.checked = Boolean(classOf(name)));
  return row;
}

$("built-in-search").oninput = showBuiltIn;
for (const button of document.querySelectorAll("[data-built-in]")) {
  button.onclick = () => {
    $("built-in-search").value = $("teach").open ? $("label").value : "";
    $("teach").close();
    openDialog($("built-in"));
    $("built-in-search").focus();
    showBuiltIn();
  };
}
