// The dialog that asks what an event or a near miss really was.

import { announce, change, withProgress } from "./changes.js";
import { action, button } from "./controls.js";
import { $, element, setText, showRows, showText, twoLines } from "./dom.js";
import { ask, openDialog } from "./messages.js";
import { soundButton } from "./player.js";
import { findClass, state } from "./state.js";
import { folded, quoted, when } from "./words.js";

const MOST_OFFERED = 8; // classes; typing finds the others

let event = null;

export function askWhatItWas(chosen) {
  event = chosen;
  const heard = `${event.missed ? "Nearly reported" : "Reported"} as ${quoted(event.label)}`;
  const play = soundButton("this sound", `events/${event.id}`);
  $("correct-event").replaceChildren(element("li", "", play, twoLines(heard, when(event.began))));
  showText($("correct-same"), event.missed && `It was ${quoted(event.label)}`);
  $("correct-wrong").className = event.missed ? "" : "primary";
  $("correct-label").value = "";
  showChoices();
  openDialog($("correct"));
  play.focus();
}

function showChoices() {
  const typed = $("correct-label").value.trim();
  const others = state.classes.map(({ label }) => label).filter((label) => label !== event.label);
  const offered = others.filter((label) => folded(label).includes(folded(typed))).slice(0, MOST_OFFERED);
  showRows(
    $("correct-classes"),
    offered,
    (label) => label,
    (label) => button("", label, () => correct(label)),
  );
  $("correct-new").hidden = !typed || Boolean(findClass(typed));
  setText($("correct-new"), `Teach ${quoted(typed)} as a new sound`);
}

// With null for a label, it was none of the sounds.
async function correct(label) {
  const body = label === null ? { wrong: true } : { label };
  const isNew = label !== null && !findClass(label);
  const answer = await withProgress("Learning…", "PUT", `events/${event.id}/correction`, { body });
  $("correct").close();
  if (label === null) announce("It will ignore sound like that.", answer);
  else announce(isNew ? `It now listens for ${quoted(label)}.` : `That is now a shot of ${quoted(label)}.`, answer);
}

$("correct-label").oninput = showChoices;
$("correct-same").onclick = action(() => correct(event.label));
$("correct-wrong").onclick = action(() => correct(null));
$("correct-form").onsubmit = action(() => correct($("correct-label").value.trim()));

// It asks only if something would be lost: a class that has no other shot, or the last copy of the audio.
export async function undoCorrection({ id, has_audio: hasAudio, corrected_label: label }) {
  const info = label && findClass(label);
  const classGoes = info?.shots === 1 && !info.known;
  const question = {
    title: "Undo this correction?",
    goes: classGoes
      ? `${quoted(label)} and its events, since this is its only shot.`
      : "The last copy of this event's audio.",
    stays: "All else that it was taught.",
    yes: "Undo it",
  };
  if ((classGoes || !hasAudio) && !(await ask(question))) return;
  await change("Undoing…", "The correction was undone.", "DELETE", `events/${id}/correction`);
}
