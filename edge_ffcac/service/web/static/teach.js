// The dialog that enrolls a sound or the background, guided at the device's microphone or from files.

import { call } from "./api.js";
import {
  $, button, element, iconButton, loudness, pause, playButton, plural, report, setText, showNotice, twoLines,
} from "./widgets.js";

const STEADY_SECONDS = 4;

let background = false;
let route = null; // of the guided enrollment that is under way
let visit = 0; // counts openings, so that a late answer does not land in the next one
let shown = ""; // the takes and buttons on show, which are rebuilt only when they change

// With null for a label, it teaches the background.
export function teach(label) {
  visit += 1;
  background = label === null;
  setText($("teach-title"), background ? "Teach what to ignore" : "Teach a sound");
  Object.assign($("label"), { value: label ?? "", required: !background });
  $("label-field").hidden = $("steady-field").hidden = background;
  $("about-background").hidden = !background;
  $("steady").checked = false;
  showStep("plan");
  $("teach").showModal();
  if (label === "") $("label").focus();
}

const target = () => (background ? { background: true } : { label: $("label").value });

function showStep(step, ...actions) {
  for (const id of ["plan", "guide", "outcome"]) $(id).hidden = id !== step;
  showNotice($("teach-notice"), null);
  $("teach-actions").replaceChildren(...actions);
  shown = "";
}

$("teach-open").onclick = () => teach("");
$("background-open").onclick = () => teach(null);
$("teach-close").onclick = () => $("teach").close();
$("teach").onclose = () => {
  if (route) call("DELETE", route).catch(report);
  route = null;
};

$("upload").onclick = () => $("plan").reportValidity() && $("files").click();
$("files").onchange = () => {
  const body = new FormData();
  for (const file of $("files").files) body.append("file", file);
  $("files").value = "";
  learn(call("POST", "uploads", { query: target(), body }), "plan");
};

$("plan").onsubmit = (event) => {
  event.preventDefault();
  guide().catch(report);
};

async function guide() {
  const body = { ...target(), source: $("source").value, seconds: $("steady").checked ? STEADY_SECONDS : null };
  const started = await call("POST", "enrollments", { body });
  const mine = (route = `enrollments/${started.id}`);
  if (!background) setText($("teach-title"), started.label);
  showStep("guide");
  showGuide(started);
  while (route === mine) {
    await pause(0.15);
    if (route !== mine || $("guide").hidden) continue;
    try {
      const state = await call("GET", mine, { seconds: 5 });
      if (route === mine && !$("guide").hidden) showGuide(state);
    } catch (error) {
      if (route !== mine || $("guide").hidden) continue;
      if (error.status) {
        route = null;
        showStep("plan");
      }
      report(error); // with no status it is a gap in the Wi-Fi, and the device goes on recording
      shown = "";
    }
  }
}

function words({ phase, takes, wanted }) {
  const shot = `Shot ${takes.length + 1} of ${wanted}`;
  return {
    room: ["Stay quiet for a moment", "The device is measuring the room."],
    waiting: [takes.length ? "Got it. And again" : "Make the sound now", `${shot}. Vary it as real life will.`],
    recording: ["Recording", background ? "Let the room sound as usual." : shot],
    review: ["That one did not work", background ? "" : shot],
    done: ["That is all it needs", "Listen to what it heard, and remove any bad take."],
    failed: ["Recording stopped", ""],
  }[phase];
}

function showGuide(state) {
  const { phase, takes, pending, wanted } = state;
  const hearing = ["room", "waiting", "recording"].includes(phase);
  words(state).forEach((text, index) => setText($(["instruction", "detail"][index]), text));
  $("ring").hidden = !hearing;
  $("ring").className = `ring ${phase}`;
  $("ring").style.setProperty("--progress", state.progress);
  $("pulse").style.setProperty("--level", loudness(state.level_db));
  const now = JSON.stringify([takes, pending, state.notice, hearing]);
  if (now === shown) return;
  shown = now;
  showNotice($("teach-notice"), state.notice);
  $("dots").replaceChildren(...Array.from({ length: wanted }, (_, index) => element("i", index < takes.length ? "full" : "")));
  $("takes").replaceChildren(...[...takes, pending].filter(Boolean).map(takeRow));
  const actions = [];
  if (pending) {
    const take = `${route}/takes/${pending.id}`;
    actions.push(button("primary", "Record it again", () => call("DELETE", take)));
    if (pending.problem === "clipped") actions.push(button("", "Keep it anyway", () => call("POST", `${take}/keep`)));
  } else if (takes.length) {
    const text = background ? "Save" : `Save ${plural(takes.length, "shot")}`;
    actions.push(button(hearing ? "" : "primary", text, () => learn(call("POST", `${route}/save`), "guide")));
  } else if (phase === "failed") {
    actions.push(button("primary", "Try again", guide));
  }
  $("teach-actions").replaceChildren(...actions);
}

function takeRow({ id, seconds, peak_db: peak, problem }, index) {
  const [take, name] = [`${route}/takes/${id}`, `take ${index + 1}`];
  const facts = twoLines(`Take ${index + 1}`, `${seconds.toFixed(1)} s · peak ${Math.round(peak)} dB`.replace("-", "−"));
  const last = problem && element("span", "tag", problem);
  const remove = iconButton("remove", `Remove ${name}`, () => call("DELETE", take));
  return element("li", "", playButton(`Play ${name}`, `${take}/audio`), facts, last, remove);
}

// Wait for the device to enroll, then show its advice, or go back to the step that it came from.
async function learn(request, from) {
  const [before, mine] = [shown, visit];
  showStep("outcome");
  setText($("outcome-text"), "Learning…");
  $("advice").replaceChildren();
  try {
    const { added, advice } = await request;
    if (visit !== mine) return;
    route = null;
    const learned = background ? "It will ignore sound like that" : `It now listens for ${$("label").value.trim()}`;
    showStep("outcome", button("primary", "Done", () => $("teach").close()));
    setText($("outcome-text"), added ? learned : "It already had those recordings");
    $("advice").replaceChildren(...advice.map((text) => element("p", "advice", text)));
  } catch (error) {
    if (visit !== mine || !$("teach").open) return report(error);
    showStep(from, ...(before ? [button("primary", "Try again", () => learn(call("POST", `${route}/save`), from))] : []));
    shown = before;
    report(error);
  }
}
