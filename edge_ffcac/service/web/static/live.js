// The live card: the spectrogram, the level and the scores.

import { call } from "./api.js";
import { $, element, loudness, setText, showNotice } from "./widgets.js";

const STOPS = [[7, 20, 23], [10, 38, 46], [12, 84, 92], [24, 150, 134], [128, 222, 164], [250, 240, 160], [255, 255, 240]];
const SHADES = Array.from({ length: 256 }, (_, shade) => {
  const place = (shade / 256) ** 1.35 * (STOPS.length - 1);
  const [low, high] = [STOPS[Math.floor(place)], STOPS[Math.floor(place) + 1]];
  return [...low.map((value, channel) => value + (high[channel] - value) * (place % 1)), 255];
});
const STATES = { starting: "Starting", heard: "Listening", silent: "Silent", lost: "Not heard", ended: "Ended", failed: "Failed" };

const canvas = $("spectrogram");
const context = canvas.getContext("2d");
let waiting = [];
let last = 0;

// Columns come in bunches and are drawn a few at a time, so that the picture glides.
setInterval(() => {
  const columns = waiting.splice(0, Math.max(2, Math.floor(waiting.length / 6)));
  if (!columns.length) return;
  const strip = context.createImageData(columns.length, canvas.height);
  columns.forEach((column, x) =>
    column.forEach((shade, band) => strip.data.set(SHADES[shade], 4 * ((canvas.height - 1 - band) * columns.length + x))),
  );
  context.drawImage(canvas, -columns.length, 0);
  context.putImageData(strip, canvas.width - columns.length, 0);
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
  const { bands, columns } = live.spectrogram;
  const shades = Uint8Array.from(atob(columns), (character) => character.charCodeAt(0));
  for (let start = 0; start < shades.length; start += bands) waiting.push(shades.subarray(start, start + bands));
  last = live.spectrogram.last;
  if (live.state !== "heard") {
    showTrouble(STATES[live.state], live.reason && `${live.name}: ${live.reason}`);
    return live;
  }
  const active = live.scores.filter((row) => row.active).map((row) => row.label);
  showState(active.join(", ") || STATES.heard, active.length ? "event" : "");
  showNotice($("trouble"), live.warning && `${live.name}: ${live.warning}`);
  $("level").style.setProperty("--fill", loudness(live.level_db));
  setText($("level-text"), `${Math.round(live.level_db)} dB`.replace("-", "−"));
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
