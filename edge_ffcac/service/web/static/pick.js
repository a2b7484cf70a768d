// Teaching by choosing stretches of sound: from the last five minutes, or from uploaded recordings.

import { call, CANCELLED, Refusal, UNREACHED } from "./api.js";
import { withProgress } from "./changes.js";
import { button } from "./controls.js";
import { $, pause, setText } from "./dom.js";
import { beginDraft, learn, lesson, loseDraft, rememberDraft, showStep } from "./lesson.js";
import { showNotice } from "./messages.js";
import { timeline } from "./timeline.js";
import { plural } from "./words.js";

const ASK_EVERY_SECONDS = 60;

const overlap = (one, other) => one.start < other.end && other.start < one.end;
const chosenTimes = ({ marks }) => marks.filter(({ chosen }) => chosen).map(({ start, end }) => [start, end]);

export async function pickFromRecent(label) {
  const { id, seconds, sounds } = await call("POST", "recent", { body: { source: $("source").value } });
  const marks = sounds.map(({ start, end, ago }) => ({ start, end, ago, chosen: false }));
  const route = `recent/${id}`;
  await pick({ way: "recent", route, label, recordings: [{ route, seconds, marks, takenAt: Date.now() }] });
}

export async function pickFromFiles(label, body) {
  const { id, files, late } = await withProgress("Listening to it…", "POST", "takes", { body });
  const route = `takes/${id}`;
  if (late) {
    await call("DELETE", route);
    throw new Refusal(CANCELLED, "");
  }
  const recordings = files.map((file, index) => ({
    route: `${route}/files/${index}`,
    name: file.name,
    seconds: file.seconds,
    marks: marksOf(file),
  }));
  await pick({ way: "files", route, label, recordings });
}

// The proposed cuts are chosen. The other sounds follow, each kind under a letter.
function marksOf({ cuts, candidates }) {
  const kindOf = (span) => candidates.findIndex((times) => times.some((other) => overlap(span, other)));
  const mark = (span, chosen) => ({ ...span, chosen, kind: candidates.length > 1 ? kindOf(span) : -1 });
  const others = candidates.flat().filter((span) => !cuts.some((cut) => overlap(span, cut)));
  return [...cuts.map((cut) => mark(cut, true)), ...others.map((span) => mark(span, false))];
}

function hint({ way, recordings }) {
  if (way === "recent") {
    if (!recordings[0].marks.length)
      return "Nothing stood out in the last minutes. If you know when it was, tap there.";
    return "Play what it heard, and choose each time that the sound came. Only those and some quiet are stored.";
  }
  const unclear = recordings.find((recording) => !chosenTimes(recording).length);
  if (unclear) return `It cannot tell which sound you mean in ${unclear.name}. Choose each time that it comes.`;
  return "Each chosen stretch becomes a shot. The rest of a long take is stored as background.";
}

// Asking also keeps the device from dropping it as unused.
async function stillHeld(draft) {
  const error = await call("GET", draft.route).then(
    () => null,
    (refusal) => refusal,
  );
  if (lesson.draft === draft && error && error.status !== UNREACHED) loseDraft(error);
  return lesson.draft === draft;
}

async function keepHeld(draft) {
  do await pause(ASK_EVERY_SECONDS);
  while (lesson.draft === draft && (lesson.saving || (await stillHeld(draft))));
}

export async function pick(draft) {
  const { way, route, label, recordings } = draft;
  const count = () => recordings.flatMap(chosenTimes).length;
  beginDraft(draft, () => count() && `Your choice of ${plural(count(), "shot")}.`);
  if (!(await stillHeld(draft))) return;

  const save = button("primary", "", async () => {
    if (!count()) return showNotice($("teach-notice"), "Choose at least one sound first.");
    const cuts = way === "recent" ? chosenTimes(recordings[0]) : recordings.map(chosenTimes);
    if (await stillHeld(draft)) await learn(label, `${route}/save`, { body: { label, cuts } });
  });
  const changed = () => {
    rememberDraft();
    showNotice($("teach-notice"), null);
    setText(save, count() ? `Save ${plural(count(), "shot")}` : "Save");
  };
  setText($("pick-hint"), hint(draft));
  showStep("pick", label, save);
  $("recordings").replaceChildren(...recordings.map((recording) => timeline(recording, changed)));
  changed();
  keepHeld(draft);
}
