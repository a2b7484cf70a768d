// Playing sound, one at a time.

import { call } from "./api.js";
import { action } from "./controls.js";
import { element, icon, setName } from "./dom.js";
import { report, tell } from "./messages.js";
import { thumbnail } from "./pictures.js";

const player = new Audio();
let current = null; // the button whose sound is being fetched or played

export function stopPlaying() {
  const button = current;
  current = null;
  player.pause();
  URL.revokeObjectURL(player.src);
  button?.showPlaying(false);
}

// A sound must not go on once its button is gone, since nothing could stop it.
player.ontimeupdate = () => {
  if (current && !current.getClientRects().length) stopPlaying();
};

async function play(button, [route, ...later]) {
  try {
    const sound = await call("GET", route);
    if (current !== button) return;
    URL.revokeObjectURL(player.src);
    player.src = URL.createObjectURL(sound);
    player.onended = () => (later.length ? play(button, later).catch(report) : stopPlaying());
    await player.play();
    if (current === button) button.showPlaying(true);
  } catch (error) {
    if (current !== button) return; // another sound has taken over
    stopPlaying();
    if (error instanceof DOMException) tell("This browser could not play it.");
    else throw error;
  }
}

// `routes` gives the parts of the sound, in order. `picture` is a canvas to lie behind the symbol.
export function playButton(name, routes, picture) {
  const symbol = element("span");
  const made = element("button", picture ? "play pictured" : "play icon", picture, symbol);
  made.type = "button";
  made.showPlaying = (playing) => {
    made.playing = playing;
    symbol.replaceChildren(icon(playing ? "stop" : "play"));
    made.rename(name);
  };
  made.rename = (text) => {
    name = text;
    setName(made, `${made.playing ? "Stop" : "Play"} ${name}`);
  };
  made.start = () => {
    stopPlaying();
    current = made;
    return play(made, routes());
  };
  made.onclick = action(() => (current === made ? stopPlaying() : made.start()));
  made.showPlaying(false);
  return made;
}

// For anything that the API keeps under `route`, with its audio and its spectrogram.
export const soundButton = (name, route) =>
  playButton(name, () => [`${route}/audio`], thumbnail(`${route}/spectrogram`));
