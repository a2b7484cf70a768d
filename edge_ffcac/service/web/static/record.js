// Teaching with the device's microphone. The takes stay on the device, so they outlive this page.

import { call, SIGNED_OUT, UNREACHED } from "./api.js";
import { action, binButton, button, loudness } from "./controls.js";
import { $, element, pause, setName, setText, showRows, showText, twoLines } from "./dom.js";
import { beginDraft, learn, lesson, loseDraft, showStep } from "./lesson.js";
import { ask, report, showNotice } from "./messages.js";
import { soundButton } from "./player.js";
import { decibels, facts, length, plural, quoted } from "./words.js";

const STEADY_SECONDS = 4;
const POLL_SECONDS = 0.15;
const HEARING = ["room", "waiting", "recording"];

let guide = null; // its latest state
let removed = []; // the ids of the takes that can be put back, the latest last

const subject = (label) => (label === null ? "the background" : quoted(label));
const draftOf = ({ id, label }) => ({ way: "record", route: `enrollments/${id}`, label });

// One that was begun in another browser, or in a tab that has been closed.
export function showUnderWay(other) {
  $("under-way").hidden = !other || $("teach").open;
  if (!other) return;
  setText(
    $("under-way-text"),
    `A recording of ${subject(other.label)} is under way, with ${plural(other.takes, "take")}.`,
  );
  $("under-way-open").onclick = () => follow(draftOf(other)).catch(report);
}

export async function record(label, steady) {
  const other = (await call("GET", "live", { query: { limit: 0 } })).enrollment;
  if (other && !(await askToReplace(other))) return;
  const target = label === null ? { background: true } : { label };
  const body = { ...target, source: $("source").value, seconds: steady ? STEADY_SECONDS : null };
  follow(draftOf(await call("POST", "enrollments", { body }))).catch(report);
}

function askToReplace({ label, takes }) {
  return ask({
    title: "Stop the other recording?",
    goes: `The recording of ${subject(label)} that is under way, and its ${plural(takes, "unsaved take")}.`,
    stays: "All that has been saved.",
    yes: "Stop it and record",
  });
}

export async function follow(draft) {
  [guide, removed] = [null, []];
  beginDraft(draft, () => guide?.takes.length && `The ${plural(guide.takes.length, "take")} that you have recorded.`);
  $("takes").replaceChildren();
  showStep("guide", draft.label ?? "Background");
  showWords("One moment", "");
  for (; lesson.draft === draft; await pause(POLL_SECONDS)) {
    const answer = await call("GET", draft.route, { seconds: 5 }).catch((error) => ({ error }));
    if (lesson.draft !== draft || lesson.saving) continue;
    if (!answer.error) showGuide(draft, answer);
    else if (answer.error.status === UNREACHED)
      showWords("No connection", "The page keeps trying. The takes are on the device.");
    else if (answer.error.status !== SIGNED_OUT) loseDraft(answer.error);
  }
}

function showWords(instruction, detail, phase) {
  setText($("instruction"), instruction);
  showText($("detail"), detail);
  $("ring").hidden = !HEARING.includes(phase);
  $("ring").className = `ring ${phase}`;
}

function words({ label, phase, takes, wanted, stopped }) {
  const shot = label === null ? "" : `Shot ${takes.length + 1} of ${wanted}`;
  const kept = takes.length ? "Your takes are kept." : "";
  return {
    room: ["Stay quiet for a moment", "The device is measuring the room."],
    waiting: [takes.length ? "Got it. And again" : "Make the sound, then pause", `${shot}. Vary it as real life will.`],
    recording: ["Recording", shot || "Let the room sound as usual."],
    review: [guide.pending?.problem ? "That one did not work" : "Keep this one?", shot],
    done: ["That is all it needs", "Listen to what it heard, and remove any bad take."],
    failed: ["Paused", stopped === "lost" ? `It goes on when the sound is back. ${kept}` : kept],
  }[phase];
}

function showGuide(draft, state) {
  const noticeBefore = guide?.notice;
  guide = state;
  showWords(...words(state), state.phase);
  $("ring").style.setProperty("--progress", state.progress);
  $("pulse").style.setProperty("--level", loudness(state.level_db));
  if (state.notice !== noticeBefore) showNotice($("teach-notice"), state.notice); // or it would wipe out an error
  const dots = Array.from({ length: state.wanted }, (_, index) => index < state.takes.length);
  showRows(
    $("dots"),
    dots,
    (full, index) => `${index} ${full}`,
    (full) => element("i", full ? "full" : ""),
  );
  showRows(
    $("takes"),
    [...state.takes, state.pending].filter(Boolean),
    ({ id }) => id,
    (take) => takeRow(draft, take),
  );
  $("take-removed").hidden = !removed.length || state.takes.length >= state.wanted;
  showRows($("teach-actions"), choices(draft, state), ({ key }) => key, choiceButton);
}

function choices({ route, label }, { phase, takes, pending, stopped }) {
  const take = `${route}/takes/${pending?.id}`;
  const again = { key: `again ${take}`, text: "Record it again", primary: true, work: () => call("DELETE", take) };
  const keep = {
    key: `keep ${take}`,
    text: pending?.problem ? "Keep it anyway" : "Keep it",
    work: () => call("POST", `${take}/keep`),
  };
  const resume = { key: "resume", text: "Go on recording", primary: true, work: () => call("POST", `${route}/resume`) };
  const text = label === null ? "Save" : `Save ${plural(takes.length, "shot")}`;
  const save = { key: "save", text, primary: phase === "done", work: () => learn(label, `${route}/save`) };
  if (pending) return pending.problem === "silent" ? [again] : [again, keep];
  return [stopped === "unheard" && resume, takes.length && save].filter(Boolean);
}

function choiceButton({ work }) {
  const made = button("", "", work);
  made.show = ({ text, primary }) => {
    setText(made, text);
    made.className = primary ? "primary" : "";
  };
  return made;
}

function takeRow(draft, { id, seconds, peak_db: peak, problem }) {
  const route = `${draft.route}/takes/${id}`;
  const [play, lines] = [soundButton("", route), twoLines()];
  const bin = binButton("", async () => {
    const wasKept = guide.pending?.id !== id;
    await call("DELETE", route);
    if (wasKept) removed.push(id);
  });
  const row = element("li", "", play, lines, problem && element("span", "tag", problem), bin);
  row.show = (_, index) => {
    lines.show(`Take ${index + 1}`, facts(length(seconds), `peak ${decibels(peak)}`));
    play.rename(`take ${index + 1}`);
    setName(bin, `Remove take ${index + 1}`);
  };
  return row;
}

$("take-undo").onclick = action(async () => {
  await call("POST", `${lesson.draft.route}/takes/${removed.at(-1)}/restore`);
  removed.pop();
  if (!removed.length) $("teach-title").focus();
});
