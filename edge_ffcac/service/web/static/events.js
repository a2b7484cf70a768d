// Lists of events and near misses.

import { call } from "./api.js";
import { button } from "./controls.js";
import { askWhatItWas, undoCorrection } from "./correct.js";
import { $, element, setText, showRows, twoLines } from "./dom.js";
import { soundButton } from "./player.js";
import { facts, length, quoted, when } from "./words.js";

const LATEST = 6;

export async function showLatest() {
  const events = await call("GET", "events", { query: { limit: LATEST } });
  showEvents($("latest"), events);
  $("no-latest").hidden = events.length > 0;
}

export const showEvents = (list, events) => showRows(list, events, ({ id }) => id, eventRow);

function eventRow(event) {
  const play = soundButton(event.label, `events/${event.id}`);
  const silent = element("span", "unkept", "no audio");
  const lines = twoLines();
  const answer = button("plain", "", () => (event.correction ? undoCorrection(event) : askWhatItWas(event)));
  const row = element("li", "", play, silent, lines, answer);
  row.show = (latest) => {
    event = latest;
    play.hidden = !event.has_audio;
    play.rename(event.label);
    silent.hidden = event.has_audio;
    lines.show(event.label, when(event.began), facts(...describe(event)));
    row.className = overruled(event) ? "overruled" : "";
    answer.setAttribute("aria-description", `${event.label}, ${when(event.began)}`);
    answer.hidden = !event.correction && !event.has_audio;
    setText(answer, event.correction ? "Undo" : event.missed ? "Teach" : "Wrong?");
  };
  return row;
}

const overruled = ({ correction, label, corrected_label: right }) => Boolean(correction) && right !== label;

function describe(event) {
  const source = $("source").length > 1 && event.source;
  if (event.correction === "wrong") return [event.missed ? "ignored" : "false alarm", source];
  if (event.correction) return [overruled(event) ? `was ${quoted(event.corrected_label)}` : "now a shot", source];
  return [event.end !== null && length(event.end - event.start), `score ${event.score.toFixed(2)}`, source];
}
