// The live card: the spectrogram, the level and the scores.

import { call } from "./api.js";
import { loudness } from "./controls.js";
import { $, element, setText } from "./dom.js";
import { showNotice } from "./messages.js";
import { columnsOf, imageOf } from "./pictures.js";
import { decibels } from "./words.js";

const STATES = {
  starting: "Starting",
  heard: "Listening",
  silent: "Silent",
  lost: "Not heard",
  ended: "Ended",
  failed: "Failed",
};

const canvas = $("spectrogram");
const context = canvas.getContext("2d");
let waiting = [];
let last = 0;

// Columns come in bunches and are drawn a few at a time, so that the picture glides.
setInterval(() => {
  const columns = waiting.splice(0, Math.max(2, Math.floor(waiting.length / 6)));
  if (!columns.length) return;
  context.drawImage(canvas, -columns.length, 0);
  context.putImageData(imageOf(columns), canvas.width - columns.length, 0);
}, 50);

$("source").onchange = () => {
  [waiting, last] = [[], 0];
  context.clearRect(0, 0, canvas.width, canvas.height);
};

export function showSources(sources) {
  const chosen = $("source").value;
  $("source").replaceChildren(...sources.map(({ name }) => new Option(name, name, false, name === chosen)));
  $("source").hidden = sources.length < 2;
}

export function showTrouble(title, reason) {
  showState(title, "trouble");
  showNotice($("trouble"), reason);
  $("level").style.setProperty("--fill", 0);
  setText($("level-text"), "");
  showScores([]);
}

export async function updateLive() {
  const live = await call("GET", "live", { query: { source: $("source").value, after: last }, seconds: 5 });
  if (!$("live-view").hidden) waiting.push(...columnsOf(live.spectrogram));
  last = live.spectrogram.last;
  if (live.state !== "heard") {
    showTrouble(STATES[live.state], live.reason && `${live.name}: ${live.reason}`);
    return live;
  }
  const active = live.scores.filter((row) => row.active).map((row) => row.label);
  showState(active.join(", ") || STATES.heard, active.length ? "event" : "");
  showNotice($("trouble"), live.warning && `${live.name}: ${live.warning}`);
  $("level").style.setProperty("--fill", loudness(live.level_db));
  setText($("level-text"), decibels(live.level_db));
  showScores(live.scores);
  return live;
}

function showState(text, kind) {
  setText($("state"), text);
  $("state").className = `badge ${kind}`;
}

function showScores(scores) {
  const rows = $("scores").children;
  while (rows.length > scores.length) $("scores").lastChild.remove();
  while (rows.length < scores.length) {
    $("scores").append(element("div", "", element("span", "clip"), element("div", "bar"), element("span", "figure")));
  }
  scores.forEach(({ label, score, threshold, active, near_miss: near }, index) => {
    const [name, bar, figure] = rows[index].children;
    rows[index].className = `gauge ${active ? "active" : near ? "near" : ""}`;
    setText(name, label);
    bar.style.setProperty("--fill", Math.max(score, near ?? 0));
    bar.style.setProperty("--mark", threshold);
    setText(figure, near ? `near ${near.toFixed(2)}` : Math.max(0, score).toFixed(2));
  });
  $("scores-note").hidden = !scores.length;
}
