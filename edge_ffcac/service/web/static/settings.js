// The settings. A control shows what the device has stored, and never what was only asked for.

import { call } from "./api.js";
import { announce } from "./changes.js";
import { action } from "./controls.js";
import { $, setText } from "./dom.js";
import { ask, report, toast } from "./messages.js";
import { refreshNow } from "./state.js";
import { plural } from "./words.js";

const SWITCHES = ["learn_room", "keep_audio"];
const DEFAULT_SENSITIVITY = 0.5;
const SETTLE_SECONDS = 0.4; // so that a run of arrow keys is one change
const SAVE_SECONDS = 30;

const slider = $("sensitivity");
let stored = null;
let unsaved = null; // the timer of the slider's latest move, until that has been saved or has failed
let saving = Promise.resolve(); // changes go one after another, so that the last one made is the one that stays

export async function showSettings() {
  stored = await call("GET", "settings");
  showStored();
}

function showStored() {
  for (const name of SWITCHES) $(name).checked = stored[name];
  if (!unsaved) slider.value = stored.sensitivity;
  showSensitivity();
  setText(
    $("keep-note"),
    `Events are kept for ${plural(stored.keep_days, "day")}, with up to ${stored.keep_megabytes} MB of audio.`,
  );
  $("tuning").disabled = false;
}

function showSensitivity() {
  const value = unsaved ? Number(slider.value) : stored.sensitivity;
  const text = `${Math.round(100 * value)}%${value === DEFAULT_SENSITIVITY ? ", the default" : ""}`;
  slider.setAttribute("aria-valuetext", text);
  setText($("sensitivity-text"), unsaved ? `${text}, saving…` : text);
}

function tune(body) {
  const save = async () => {
    const answer = await call("PATCH", "settings", { body, signal: AbortSignal.timeout(1000 * SAVE_SECONDS) });
    Object.assign(stored, body);
    announce("Saved.", answer);
  };
  return (saving = saving.then(save).catch(report));
}

slider.oninput = () => {
  clearTimeout(unsaved);
  const mine = setTimeout(async () => {
    await tune({ sensitivity: Number(slider.value) });
    if (unsaved === mine) unsaved = null;
    showStored();
  }, 1000 * SETTLE_SECONDS);
  unsaved = mine;
  showSensitivity();
};

const STOP_KEEPING = {
  title: "Stop keeping sound?",
  goes: "The audio of every event and near miss, and the last five minutes. They can no longer be corrected.",
  stays: "The list of events, your sounds with their shots, and the corrections that you have made.",
  yes: "Delete the audio",
};

for (const name of SWITCHES) {
  const toggle = action(async () => {
    const wanted = !stored[name];
    if (name === "keep_audio" && !wanted && !(await ask(STOP_KEEPING))) return;
    await tune({ [name]: wanted });
    showStored();
  });
  $(name).onclick = (event) => {
    event.preventDefault();
    toggle(event);
  };
}

$("purge").onclick = action(async () => {
  const agreed = await ask({
    title: "Delete all events?",
    goes: "Every event and near miss, with its audio.",
    stays: "Your sounds, and what corrections have taught. Those are under Sounds, as shots and as what it ignores.",
    yes: "Delete",
  });
  if (!agreed) return;
  await call("DELETE", "events");
  toast("The events were deleted.");
  refreshNow();
});
