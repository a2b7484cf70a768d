// Recent events, and correcting them.

import { call } from "./api.js";
import { knownLabels } from "./classes.js";
import { $, action, button, change, element, playButton, twoLines } from "./widgets.js";

let limit = 5;

export async function updateEvents() {
  const events = await call("GET", "events", { query: { limit: limit + 1 } });
  $("events").replaceChildren(...events.slice(0, limit).map(eventRow));
  $("no-events").hidden = events.length > 0;
  $("more-events").hidden = events.length <= limit || limit > 900;
}

$("more-events").onclick = action(() => {
  limit += 25;
  return updateEvents();
});
$("correct-close").onclick = () => $("correct").close();
$("purge").onclick = action(async () => {
  if (!confirm("Delete every recent event and its sound?")) return;
  await change("The events were deleted.", "DELETE", "events");
  await updateEvents();
});

function eventRow(event) {
  const route = `events/${event.id}`;
  const facts = [when(event.time), `score ${event.score.toFixed(2)}`, $("source").length > 1 && event.source];
  if (event.correction) facts[1] = event.correction === "wrong" ? "false alarm" : `was ${event.corrected_label}`;
  const play = playButton(`Play ${event.label}`, `${route}/audio`);
  play.disabled = !event.has_audio;
  const undo = async () => {
    await change("The correction was undone.", "DELETE", `${route}/correction`);
    await updateEvents();
  };
  const answer = event.correction ? button("plain", "Undo", undo) : event.has_audio && button("plain", "Wrong?", () => ask(event));
  return element("li", event.correction ? "corrected" : "", play, twoLines(event.label, facts.filter(Boolean).join(" · ")), answer);
}

function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

function ask(event) {
  const correct = (body) => async () => {
    $("correct").close();
    await change("Learned.", "PUT", `events/${event.id}/correction`, { body });
    await updateEvents();
  };
  $("wrong").onclick = action(correct({ wrong: true }));
  const others = knownLabels().filter((label) => label !== event.label);
  $("other-classes").replaceChildren(...others.map((label) => button("", label, correct({ label }))));
  $("correct").showModal();
}
