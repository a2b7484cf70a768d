// What the device was taught to ignore.

import { call } from "./api.js";
import { change } from "./changes.js";
import { action, binButton } from "./controls.js";
import { $, element, showRows, twoLines } from "./dom.js";
import { ask } from "./messages.js";
import { thumbnail } from "./pictures.js";
import { playButton } from "./player.js";
import { teach } from "./teach.js";
import { facts, length } from "./words.js";

const ROWS_AT_A_TIME = 10;
const PART_SECONDS = 60; // the device gives so much at a time

let limit = ROWS_AT_A_TIME;

export async function showIgnored() {
  const sounds = (await call("GET", "ignored")).reverse();
  showRows($("ignored"), sounds.slice(0, limit), ({ id }) => id, ignoredRow);
  $("no-ignored").hidden = sounds.length > 0;
  $("more-ignored").hidden = sounds.length <= limit;
}

function ignoredRow({ id, kind, seconds, origin }) {
  const [route, name] = [`ignored/${id}`, origin.split("/").at(-1)];
  const starts = Array.from({ length: Math.ceil(seconds / PART_SECONDS) }, (_, part) => part * PART_SECONDS);
  const play = playButton(
    name,
    () => starts.map((start) => `${route}/audio?start=${start}`),
    thumbnail(`${route}/spectrogram`),
  );
  const remove = async () => {
    const agreed = await ask({
      title: `Stop ignoring ${name}?`,
      goes: `This recording of ${length(seconds)}. Sound like it may be reported again.`,
      stays: "Your sounds, and all else that it ignores.",
      yes: "Remove",
    });
    if (agreed) await change("Removing…", "It was removed.", "DELETE", route);
  };
  const lines = twoLines(name, facts(kind === "wrong" ? "False alarm" : "Background", length(seconds)));
  return element("li", "", play, lines, binButton(`Remove ${name}`, remove));
}

$("background-open").onclick = () => teach(null);
$("more-ignored").onclick = action(() => {
  limit += ROWS_AT_A_TIME;
  return showIgnored();
});
