// Choosing how to teach a sound, or what to ignore.

import { filesAsForm } from "./api.js";
import { action } from "./controls.js";
import { $ } from "./dom.js";
import { learn, lesson, rememberedDraft, showPlan } from "./lesson.js";
import { report } from "./messages.js";
import { pick, pickFromFiles, pickFromRecent } from "./pick.js";
import { follow, record } from "./record.js";
import { findClass } from "./state.js";

export const teach = showPlan;

function chosenLabel() {
  if (!$("label").required) return null;
  const typed = $("label").value.trim();
  return findClass(typed)?.label ?? typed;
}

// After a reload, it goes on where the user was.
export function resumeTeaching() {
  const draft = rememberedDraft();
  if (draft && !lesson.draft) (draft.way === "record" ? follow : pick)(draft).catch(report);
}

for (const button of document.querySelectorAll("[data-teach]")) button.onclick = () => teach("");
$("plan").onsubmit = action(() => record(chosenLabel(), $("steady").checked));
$("recent").onclick = action(() => $("plan").reportValidity() && pickFromRecent(chosenLabel()));
$("upload").onclick = () => {
  if ($("plan").reportValidity()) $("files").click();
};
$("files").onchange = action(() => {
  const [label, body] = [chosenLabel(), filesAsForm($("files").files)];
  $("files").value = "";
  if (!body.has("file")) return;
  return label === null ? learn(null, "uploads", { query: { background: true }, body }) : pickFromFiles(label, body);
});
