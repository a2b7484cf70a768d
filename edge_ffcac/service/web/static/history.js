// All the events or near misses that are kept: choosing among them, paging, and the download.

import { call, download, latestOnly } from "./api.js";
import { showChart } from "./chart.js";
import { action } from "./controls.js";
import { $, setText, showText } from "./dom.js";
import { showEvents } from "./events.js";
import { report } from "./messages.js";
import { findClass } from "./state.js";
import { midnight, plural } from "./words.js";

const PAGE_ROWS = 25;
const HOUR = 3600_000;

const filters = $("filters").elements;
const typedTime = (input) => (input.value ? new Date(input.value) : null);

// Each gives the first moment, and the one after the last.
const PERIODS = {
  all: () => [],
  hour: () => [new Date(Date.now() - HOUR)],
  today: () => [midnight(0), midnight(-1)],
  yesterday: () => [midnight(1), midnight(0)],
  week: () => [midnight(6), midnight(-1)],
  between: () => [typedTime(filters.since), typedTime(filters.until)],
};

let pageStarts = []; // the id that each page after the first follows, so that new events do not shift it
let shown = [];

function selection() {
  const text = filters.sound.value.trim();
  const label = findClass(text)?.label;
  const [since, until] = PERIODS[filters.period.value]().map((time) => time?.toJSON());
  return { label, search: (!label && text) || null, since, until, missed: filters.kind.value === "missed" };
}

function timeZone() {
  const minutes = -new Date().getTimezoneOffset();
  const [hours, rest] = [Math.floor(Math.abs(minutes) / 60), Math.abs(minutes) % 60].map((part) =>
    `${part}`.padStart(2, "0"),
  );
  return {
    zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    offset: `${minutes < 0 ? "-" : "+"}${hours}:${rest}`,
  };
}

const read = latestOnly((query) =>
  Promise.all([
    call("GET", "events", { query: { ...query, limit: PAGE_ROWS + 1, before: pageStarts.at(-1) } }),
    call("GET", "events/counts", { query: { ...query, ...timeZone() } }),
  ]),
);

export async function showHistory() {
  const query = selection();
  const answers = await read(query);
  if (!answers) return;
  const [events, counts] = answers;
  if (!events.length && pageStarts.length) return fromTheStart(); // that page's events have been deleted
  shown = events.slice(0, PAGE_ROWS);
  showEvents($("events"), shown);
  showChart(counts, chooseSound);
  setText(
    $("events-count"),
    query.missed ? plural(counts.total, "near miss", "near misses") : plural(counts.total, "event"),
  );
  const narrowed = query.label || query.search || query.since || query.until;
  showText($("no-events"), !shown.length && (narrowed ? "None fits these choices." : "None is kept."));
  $("about-missed").hidden = !query.missed;
  $("events-download").hidden = !counts.total;
  $("pager").hidden = !pageStarts.length && events.length <= PAGE_ROWS;
  $("newer").setAttribute("aria-disabled", !pageStarts.length);
  $("older").setAttribute("aria-disabled", events.length <= PAGE_ROWS);
  setText(
    $("page-number"),
    `Page ${pageStarts.length + 1} of ${Math.max(pageStarts.length + 1, Math.ceil(counts.total / PAGE_ROWS))}`,
  );
}

function fromTheStart() {
  pageStarts = [];
  $("between").hidden = filters.period.value !== "between";
  return showHistory().catch(report);
}

// Choosing the same one again shows all.
function chooseSound(label) {
  filters.sound.value = findClass(filters.sound.value)?.label === label ? "" : label;
  return fromTheStart();
}

export function openHistoryOf(label) {
  $("filters").reset();
  filters.sound.value = label;
  location.hash = "events";
  return fromTheStart();
}

function turnPage(control, turn) {
  control.onclick = action(async () => {
    if (control.getAttribute("aria-disabled") === "true") return;
    const before = [...pageStarts];
    turn();
    try {
      await showHistory();
    } catch (error) {
      pageStarts = before;
      throw error;
    }
    $("events-count").scrollIntoView({ block: "nearest" });
  });
}

turnPage($("older"), () => pageStarts.push(shown.at(-1).id));
turnPage($("newer"), () => pageStarts.pop());
$("filters").oninput = fromTheStart;
$("filters").onsubmit = (event) => event.preventDefault();
$("events-download").onclick = action(() => {
  const query = { ...selection(), ...timeZone() };
  return download("events/table", query.missed ? "near-misses.csv" : "events.csv", { query });
});
