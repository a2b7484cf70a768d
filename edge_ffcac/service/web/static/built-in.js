// The sounds that need no teaching: searching them, and the few that an empty device offers first.

import { call, latestOnly, SIGNED_OUT } from "./api.js";
import { announce, withProgress } from "./changes.js";
import { forget } from "./classes.js";
import { action } from "./controls.js";
import { $, element, showRows, showText, twoLines } from "./dom.js";
import { openDialog, report } from "./messages.js";
import { state } from "./state.js";
import { plural, quoted } from "./words.js";

const SUGGESTED = ["smoke alarm", "doorbell", "dog", "crying baby", "breaking glass", "knock"];
const MOST_SHOWN = 30;

let suggestions = null;

const classOf = (name) => state.classes.find(({ known }) => known === name);
const search = (text) => call("GET", "known", { query: { search: text } });

async function suggested() {
  suggestions ??= (await Promise.all(SUGGESTED.map(search))).map(([best]) => best).filter(Boolean);
  return suggestions;
}

// It stays while the user switches several on, and goes once they teach a sound or come back later.
export async function showWelcome() {
  const welcome = $("welcome").hidden ? !state.classes.length : state.classes.every(({ known }) => known);
  if (welcome) {
    // An extractor that names no sounds refuses. Teaching is then all that there is to offer.
    const sounds = await suggested().catch((error) =>
      error.status >= 400 && error.status !== SIGNED_OUT ? [] : Promise.reject(error),
    );
    showSounds($("suggested"), sounds);
    $("welcome-built-in").hidden = !sounds.length;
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

const showSounds = (list, sounds) => showRows(list, sounds, ({ name }) => name, soundRow);

function soundRow({ name, other_names: others = [] }) {
  const input = Object.assign(element("input"), { type: "checkbox" });
  input.setAttribute("role", "switch");
  const toggle = action(async () => {
    if (classOf(name)) return forget(classOf(name));
    announce(
      `It now listens for ${quoted(name)}.`,
      await withProgress("Learning…", "POST", "known", { body: { name } }),
    );
  });
  // The switch moves only once the device has changed.
  input.onclick = (event) => {
    event.preventDefault();
    toggle(event);
  };
  const row = element("li", "", element("label", "switch grow", twoLines(name, others.join(", ")), input));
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
