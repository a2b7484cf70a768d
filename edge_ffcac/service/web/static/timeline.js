// One recording to choose from: its picture with the sounds marked, the same sounds as a list, and adding a cut.

import { button } from "./controls.js";
import { element, setText, showRows, twoLines } from "./dom.js";
import { report } from "./messages.js";
import { drawPicture } from "./pictures.js";
import { playButton } from "./player.js";
import { ago, facts, length, position, timeOfDay } from "./words.js";

const PIXELS_A_SECOND = 14;
const WIDEST_PIXELS = 12_000;
const TICK_PIXELS = 110; // at least, between two times under the picture
const TICK_SECONDS = [2, 5, 10, 30, 60];
const LONGEST_CUT_SECONDS = 10;
const NEW_CUT_SECONDS = 2;
const REFRESH_SECONDS = 5; // of "40 s ago"

// `recording` has `route`, `seconds` and `marks`, and either a `name` or the clock's time when it was `takenAt`.
// The marks are changed in place, and `changed` is told.
export function timeline(recording, changed) {
  const { seconds, marks, name, takenAt } = recording;
  const canvas = element("canvas");
  const [boxes, list] = [element("div"), element("ul", "rows")];
  const strip = element("div", "strip", canvas, boxes, ...ticks(recording));
  const scroller = element("div", "scroller", strip);
  const drawn = drawPicture(canvas, `${recording.route}/spectrogram`).catch(report);
  const view = { recording, canvas, drawn, scroller, list, toggle };

  function show() {
    showRows(
      list,
      marks,
      (mark) => mark,
      (mark) => markRow(view, mark),
    );
    showRows(
      boxes,
      marks,
      (mark) => mark,
      (mark) => markBox(view, mark),
    );
  }

  function toggle(mark) {
    mark.chosen = !mark.chosen;
    show();
    changed();
  }

  const adder = cutAdder(view, (cut) => {
    for (const mark of marks) mark.chosen &&= mark.end <= cut.start || cut.end <= mark.start; // it takes their place
    marks.unshift(cut);
    toggle(cut);
  });
  strip.append(adder.box);
  strip.style.width = `${stripPixels(seconds)}px`;
  canvas.onclick = (event) => adder.placeAt((seconds * event.offsetX) / canvas.clientWidth);
  scroller.setAttribute("aria-hidden", true); // the list and the sliders do all that it does
  scroller.tabIndex = -1;
  show();

  const isOneClip = !takenAt && seconds <= LONGEST_CUT_SECONDS && marks.length === 1;
  const made = element(
    "section",
    "timeline",
    ...(isOneClip ? [list] : [name && element("h3", "", name), scroller, adder, list]),
  );
  if (takenAt) {
    requestAnimationFrame(() => (scroller.scrollLeft = scroller.scrollWidth));
    const timer = setInterval(() => (made.isConnected ? show() : clearInterval(timer)), 1000 * REFRESH_SECONDS);
  }
  return made;
}

const stripPixels = (seconds) => Math.min(WIDEST_PIXELS, seconds * PIXELS_A_SECOND);
const placeName = (recording, at, digits) =>
  recording.takenAt ? timeOfDay(clockTime(recording, at)) : position(at, digits);
const audioOf = ({ route }, { start, end }) => [`${route}/audio?start=${start}&end=${end}`];

// Breaks in the sound are closed up, so a place is timed from the nearest sound whose age the device gave.
function clockTime({ seconds, marks, takenAt }, at) {
  const dated = [{ start: seconds, ago: 0 }, ...marks.filter((mark) => "ago" in mark)];
  const nearest = dated.reduce((best, other) =>
    Math.abs(other.start - at) < Math.abs(best.start - at) ? other : best,
  );
  return takenAt - 1000 * (nearest.ago + nearest.start - at);
}

function lay(box, { seconds }, { start, end }) {
  box.style.left = `${(100 * start) / seconds}%`;
  if (end) box.style.width = `${(100 * (end - start)) / seconds}%`;
  return box;
}

function ticks(recording) {
  const pixels = stripPixels(recording.seconds) / recording.seconds;
  const step = TICK_SECONDS.find((seconds) => seconds * pixels >= TICK_PIXELS) ?? TICK_SECONDS.at(-1);
  const starts = Array.from({ length: Math.ceil(recording.seconds / step) }, (_, index) => index * step);
  return starts.map((start) => lay(element("span", "tick", placeName(recording, start, 0)), recording, { start }));
}

function reveal({ scroller, recording }, { start, end }) {
  scroller.scrollLeft = (scroller.scrollWidth * (start + end)) / 2 / recording.seconds - scroller.clientWidth / 2;
}

function markBox(view, mark) {
  const box = lay(element("div", "mark"), view.recording, mark);
  box.onclick = () => {
    view.toggle(mark);
    if (mark.chosen) view.list.children[view.recording.marks.indexOf(mark)].firstChild.start().catch(report);
  };
  box.show = () => box.classList.toggle("chosen", mark.chosen);
  return box;
}

function markRow(view, mark) {
  const { recording, canvas } = view;
  const picture = Object.assign(element("canvas"), { width: 64, height: 48 });
  view.drawn.then(() => {
    const [left, right] = [mark.start, mark.end].map((at) => (canvas.width * at) / recording.seconds);
    picture
      .getContext("2d")
      .drawImage(canvas, left, 0, right - left, canvas.height, 0, 0, picture.width, picture.height);
  });
  const play = playButton("", () => audioOf(recording, mark), picture);
  const [lines, input] = [
    twoLines(),
    Object.assign(element("input"), { type: "checkbox", onchange: () => view.toggle(mark) }),
  ];
  const row = element("li", "", play, element("label", "tickable grow", lines, input));
  row.onclick = () => reveal(view, mark);
  row.show = () => {
    const kind = mark.kind >= 0 && `kind ${mark.kind + 1}`;
    lines.show(markTitle(recording, mark), facts(length(mark.end - mark.start), kind, mark.added && "added by you"));
    play.rename(markTitle(recording, mark));
    input.checked = mark.chosen;
  };
  return row;
}

function markTitle(recording, { start, end }) {
  if (recording.takenAt) return ago((Date.now() - clockTime(recording, start)) / 1000);
  return end - start >= recording.seconds ? recording.name : `${position(start)} to ${position(end)}`;
}

function slider(text, min, max, value) {
  const input = Object.assign(element("input"), { type: "range", min, max, step: 0.1, value });
  const output = element("span", "figure");
  const made = element("label", "slider", element("span", "", text), input, output);
  made.show = (words) => {
    setText(output, words);
    input.setAttribute("aria-valuetext", words);
  };
  return Object.assign(made, { input });
}

// A tap on the picture places a new cut, and two sliders adjust it.
function cutAdder(view, add) {
  const { recording } = view;
  const from = slider("From", 0, Math.max(0, recording.seconds - 0.2), 0);
  const span = slider("For", 0.2, LONGEST_CUT_SECONDS, NEW_CUT_SECONDS);
  const cut = () => {
    const start = from.input.valueAsNumber;
    return { start, end: Math.min(recording.seconds, start + span.input.valueAsNumber), chosen: false, added: true };
  };
  const play = playButton("the new cut", () => audioOf(recording, cut()));
  const keep = button("grow", "Add this cut", () => {
    add(cut());
    made.open = false;
    made.firstChild.focus();
  });
  const made = element(
    "details",
    "adder",
    element("summary", "", element("span", "grow", "Add a cut")),
    from,
    span,
    element("div", "actions", play, keep),
  );
  made.box = Object.assign(element("div", "mark new"), { hidden: true });
  made.ontoggle = made.oninput = () => {
    made.box.hidden = !made.open;
    lay(made.box, recording, cut());
    from.show(placeName(recording, cut().start));
    span.show(length(cut().end - cut().start));
    if (made.open) reveal(view, cut());
  };
  made.firstChild.onclick = () => {
    const { scrollLeft, scrollWidth, clientWidth } = view.scroller;
    if (!made.open) from.input.value = (recording.seconds * (scrollLeft + clientWidth / 2)) / scrollWidth;
  };
  made.placeAt = (seconds) => {
    from.input.value = seconds - span.input.valueAsNumber / 2;
    made.open = true;
    made.oninput();
    play.start().catch(report);
  };
  return made;
}
