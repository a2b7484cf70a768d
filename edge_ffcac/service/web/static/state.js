// What several parts of the page need to know, and the means to ask for a fresh look at the device.

import { call } from "./api.js";
import { $, showRows } from "./dom.js";
import { folded } from "./words.js";

export const state = { classes: [], stale: true };

let wake = () => {};

export const findClass = (label) => state.classes.find((info) => folded(info.label) === folded(label));

export async function loadClasses() {
  state.classes = await call("GET", "classes");
  showRows(
    $("labels"),
    state.classes,
    ({ label }) => label,
    ({ label }) => new Option(label, label),
  );
}

export function refreshNow() {
  state.stale = true;
  wake();
}

// A pause that `refreshNow` cuts short.
export function rest(seconds) {
  return new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, 1000 * seconds);
  });
}
