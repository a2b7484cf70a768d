// The enrolled sounds, each with its shots.

import { call } from "./api.js";
import { announce, change, withProgress } from "./changes.js";
import { action, binButton, button } from "./controls.js";
import { $, element, setName, setText, showRows, showText, twoLines } from "./dom.js";
import { openHistoryOf } from "./history.js";
import { ask, openDialog, report } from "./messages.js";
import { soundButton } from "./player.js";
import { state } from "./state.js";
import { teach } from "./teach.js";
import { facts, folded, length, plural, quoted } from "./words.js";

const SEARCH_FROM = 9; // classes
const MATCHES = {
  "any part": "Any part of it counts.",
  "whole sequence": "The whole sequence must be heard.",
  "brief calls": "Each brief call counts.",
};

export function showClasses() {
  listClasses();
  return Promise.all([...$("classes").children].filter((row) => row.open).map((row) => row.showShots()));
}

function listClasses() {
  $("class-search").hidden = state.classes.length < SEARCH_FROM;
  const text = $("class-search").hidden ? "" : folded($("class-search").value);
  const found = state.classes.filter(({ label }) => folded(label).includes(text));
  showRows($("classes"), found, ({ id }) => id, classRow);
  showText(
    $("no-classes"),
    !found.length && (text ? "No sound has that in its name." : "This device knows no sounds yet."),
  );
}

$("class-search").oninput = listClasses;

const missesMany = ({ near, shots, recognised }) => (near ?? 1) < 0.5 || recognised < shots / 2;

function classRow(info) {
  const [name, weak, count] = [
    element("span", "grow clip"),
    element("span", "tag", "misses many"),
    element("span", "note"),
  ];
  const [about, shots] = [element("p", "note"), element("ul", "rows")];
  const actions = [
    button("", "Add shots", () => teach(info.label)),
    button("", "Events", () => openHistoryOf(info.label)),
    button("", "Rename", () => askForName(info)),
    button("danger", "Forget", () => forget(info)),
  ];
  const row = element(
    "details",
    "",
    element("summary", "", name, weak, count),
    about,
    shots,
    element("div", "actions", ...actions),
  );
  name.dir = "auto";
  row.show = (latest) => {
    info = latest;
    setText(name, info.label);
    weak.hidden = !missesMany(info);
    setText(count, facts(info.known && "built in", info.shots && plural(info.shots, "shot")));
    setText(about, [info.outlook && `It ${info.outlook}`, info.shots && MATCHES[info.match]].filter(Boolean).join(" "));
  };
  row.showShots = async () => {
    const listed = await call("GET", "shots", { query: { label: info.label } });
    showRows(
      shots,
      listed,
      ({ id }) => id,
      (shot) => shotRow(shot, () => info),
    );
  };
  row.ontoggle = () => row.open && row.showShots().catch(report);
  return row;
}

function shotRow({ id }, currentClass) {
  const [play, lines] = [soundButton("", `shots/${id}`), twoLines()];
  const bin = binButton("", () => removeShot(id, currentClass()));
  const row = element("li", "", play, lines, bin);
  row.show = ({ label, origin, seconds, score }) => {
    // The device's advice names a shot by its id.
    lines.show(
      `Shot ${id}`,
      origin.split("/").at(-1),
      facts(length(seconds), score !== null && `likeness ${score.toFixed(2)}`),
    );
    play.rename(`shot ${id} of ${label}`);
    setName(bin, `Remove shot ${id} of ${label}`);
  };
  return row;
}

async function removeShot(id, { label, shots, known }) {
  const classGoes = shots === 1 && !known;
  const agreed = await ask({
    title: `Remove shot ${id}?`,
    goes: classGoes ? `${quoted(label)} and its events, since this is its last shot.` : "This recording.",
    stays: classGoes
      ? "Your other sounds."
      : `${quoted(label)}, with ${shots > 1 ? plural(shots - 1, "shot") : "what is built in"}.`,
    yes: "Remove",
  });
  if (agreed)
    await change(
      "Removing…",
      classGoes ? `${quoted(label)} is forgotten.` : "The shot was removed.",
      "DELETE",
      `shots/${id}`,
    );
}

export async function forget({ label, shots }) {
  const agreed = await ask({
    title: `Forget ${quoted(label)}?`,
    goes: `${shots ? `Its ${plural(shots, "shot")}, and its` : "Its"} events with their audio.`,
    stays: "Your other sounds, and what it ignores.",
    yes: "Forget",
  });
  if (agreed) await change("Forgetting…", `${quoted(label)} is forgotten.`, "DELETE", "classes", { query: { label } });
}

function askForName({ label }) {
  $("new-name").value = label;
  $("rename-form").onsubmit = action(async () => {
    const answer = await withProgress("Renaming…", "POST", "classes/rename", {
      query: { label },
      body: { label: $("new-name").value },
    });
    $("rename").close();
    announce("Renamed.", answer);
  });
  openDialog($("rename"));
  $("new-name").select();
}
