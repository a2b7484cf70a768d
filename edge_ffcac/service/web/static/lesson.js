// The frame that every way of teaching shares: its dialog, the draft that the device holds, and saving or leaving it.

import { call } from "./api.js";
import { TOO_LATE, withProgress } from "./changes.js";
import { button } from "./controls.js";
import { $, setText } from "./dom.js";
import { ask, onEscape, openDialog, paragraphs, report, showNotice } from "./messages.js";
import { quoted } from "./words.js";

const DRAFT = "edge-ffcac draft";

// `draft` has the `way` of teaching, the `route` of what the device holds, the `label` (null for background) and what
// else that way needs after a reload. `loss` says what leaving would lose, if anything.
export const lesson = { draft: null, loss: () => null, saving: false };

export const rememberedDraft = () => JSON.parse(sessionStorage.getItem(DRAFT));
export const rememberDraft = () => sessionStorage.setItem(DRAFT, JSON.stringify(lesson.draft));

export function showStep(step, title, ...actions) {
  for (const id of ["plan", "guide", "pick", "outcome"]) $(id).hidden = id !== step;
  setText($("teach-title"), title);
  $("teach-actions").replaceChildren(...actions);
  openDialog($("teach"));
  $("teach-title").focus();
}

export function beginDraft(draft, loss) {
  Object.assign(lesson, { draft, loss });
  rememberDraft();
}

export function endDraft() {
  Object.assign(lesson, { draft: null, loss: () => null });
  sessionStorage.removeItem(DRAFT);
}

// With null for a label, it teaches the background.
export function showPlan(label) {
  const background = label === null;
  Object.assign($("label"), { value: label ?? "", required: !background });
  $("plan").classList.toggle("for-background", background);
  $("steady").checked = false;
  showStep("plan", background ? "Teach what to ignore" : "Teach a sound");
  if (label === "") $("label").focus();
}

// The device no longer has the draft, and says why.
export function loseDraft(error) {
  const { label } = lesson.draft;
  endDraft();
  showPlan(label);
  showNotice($("teach-notice"), error.message);
}

// If it fails or is cancelled, the draft stays as it was.
export async function learn(label, route, options) {
  lesson.saving = true;
  try {
    const { added, advice, late } = await withProgress("Learning…", "POST", route, options);
    endDraft();
    const done = button("primary", "Done", () => $("teach").close());
    showStep("outcome", label ?? "Background", done);
    const learned = label === null ? "It will ignore sound like that" : `It now listens for ${quoted(label)}`;
    setText($("outcome-text"), added ? learned : "It already had those recordings");
    $("advice").replaceChildren(...paragraphs([late && TOO_LATE, ...advice].filter(Boolean)));
    done.focus();
  } finally {
    lesson.saving = false;
  }
}

async function leave() {
  const goes = lesson.loss();
  const question = {
    title: "Leave without saving?",
    goes,
    stays: "All that it knew before.",
    yes: "Leave",
    no: "Go back",
  };
  if (goes && !(await ask(question))) return;
  const route = lesson.draft?.route;
  endDraft();
  $("teach").close();
  if (route) await call("DELETE", route).catch(report);
}

$("teach-close").onclick = leave;
onEscape($("teach"), leave);
// If it is closed in any other way, as on signing out, the device keeps the draft and a reload finds it.
$("teach").onclose = () => {
  if (!$("teach").open) Object.assign(lesson, { draft: null, loss: () => null });
};
