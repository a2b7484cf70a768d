// The enrolled sounds, each with its shots.

import { call } from "./api.js";
import { teach } from "./teach.js";
import { $, button, change, element, iconButton, playButton, plural, report, twoLines } from "./widgets.js";

let classes = [];
const unfolded = new Set();

export const knownLabels = () => classes.map(({ label }) => label);

export async function updateClasses() {
  const latest = await call("GET", "classes");
  $("no-classes").hidden = latest.length > 0;
  if (JSON.stringify(latest) === JSON.stringify(classes)) return;
  classes = latest;
  $("classes").replaceChildren(...classes.map(classRow));
  $("labels").replaceChildren(...knownLabels().map((label) => new Option(label, label)));
}

function classRow({ label, shots, recognised }) {
  const weak = 2 * recognised <= shots && element("span", "tag", "needs shots");
  const summary = element("summary", "", element("span", "grow clip", label), weak, element("span", "note", plural(shots, "shot")));
  const list = element("ul", "rows");
  const row = element("details", "", summary, list, classActions(label));
  row.ontoggle = () => {
    unfolded[row.open ? "add" : "delete"](label);
    if (row.open) showShots(label, list).catch(report);
  };
  row.open = unfolded.has(label);
  return row;
}

async function showShots(label, list) {
  const shots = await call("GET", "shots", { query: { label } });
  const shotRow = ({ id, seconds, score }) => {
    const name = `shot ${id} of ${label}`;
    const remove = async () => {
      const last = shots.length === 1 ? ` It is the last, so ${label} and its recent events go too.` : "";
      if (confirm(`Remove ${name}?${last}`)) await change("The shot was removed.", "DELETE", `shots/${id}`);
    };
    const facts = `${seconds.toFixed(1)} s${score === null ? "" : ` · likeness ${score.toFixed(2)}`}`;
    const play = playButton(`Play ${name}`, `shots/${id}/audio`);
    return element("li", "", play, twoLines(`Shot ${id}`, facts), iconButton("remove", `Remove ${name}`, remove));
  };
  list.replaceChildren(...shots.map(shotRow));
}

function classActions(label) {
  const query = { label };
  const rename = async () => {
    const name = prompt(`A new name for ${label}`, label);
    if (name && name !== label) await change("Renamed.", "POST", "classes/rename", { query, body: { label: name } });
  };
  const forget = async () => {
    if (confirm(`Forget ${label}, and delete its shots and its recent events?`)) await change("Forgotten.", "DELETE", "classes", { query });
  };
  const add = () => teach(label);
  return element("div", "actions", button("", "Add shots", add), button("", "Rename", rename), button("danger", "Forget", forget));
}
