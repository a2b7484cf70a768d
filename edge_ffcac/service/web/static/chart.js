// When each class is heard: a table with a row for each, shaded by how often it came in each hour or on each day.

import { button } from "./controls.js";
import { $, element, setText, showRows } from "./dom.js";
import { shortDay } from "./words.js";

const FIRST_ROWS = 8;
const MOST_DAYS = 31;
const DAY = 86_400_000;
const HOUR_NAME = new Intl.DateTimeFormat([], { hour: "numeric" });

let showAll = false;
let redraw = () => {};

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function hourColumns() {
  return Array.from({ length: 24 }, (_, hour) => ({ key: hour, name: HOUR_NAME.format(new Date(2001, 0, 1, hour)) }));
}

// Every day up to the latest that has an event, with the empty ones among them.
function dayColumns(byDay) {
  const days = Object.values(byDay).flatMap(Object.keys).map(Date.parse);
  const last = Math.max(...days);
  const count = Math.min(MOST_DAYS, Math.round((last - Math.min(...days)) / DAY) + 1);
  return Array.from({ length: count }, (_, index) => {
    const key = new Date(last - (count - 1 - index) * DAY).toISOString().slice(0, 10);
    return { key, name: shortDay(new Date(`${key}T12:00`)) };
  });
}

export function showChart(counts, choose) {
  redraw = () => showChart(counts, choose);
  $("chart-card").hidden = !counts.total;
  if (!counts.total) return;
  const byHour = $("chart-kind").elements.by.value === "hour";
  const columns = byHour ? hourColumns() : dayColumns(counts.by_day);
  const rows = Object.entries(byHour ? counts.by_hour : counts.by_day)
    .map(([label, found]) => ({ label, values: columns.map(({ key }) => found[key] ?? 0) }))
    .sort((one, other) => sum(other.values) - sum(one.values) || one.label.localeCompare(other.label));
  showHeadings(columns, byHour ? 6 : Math.ceil(columns.length / 4));
  const keyOf = ({ label }) => `${columns[0].key} ${columns.length} ${label}`;
  showRows($("chart-rows"), showAll ? rows : rows.slice(0, FIRST_ROWS), keyOf, ({ label }) =>
    chartRow(label, columns, choose),
  );
  $("chart-more").hidden = rows.length <= FIRST_ROWS;
  setText($("chart-more"), showAll ? "Show fewer" : `Show all ${rows.length} sounds`);
}

function showHeadings(columns, step) {
  const headings = columns
    .filter((_, index) => index % step === 0)
    .map(({ name }, index) => {
      return Object.assign(element("th", "", name), { colSpan: Math.min(step, columns.length - index * step) });
    });
  $("chart-headings").replaceChildren(element("td", "chart-name"), ...headings, element("th", "chart-total", "total"));
}

// Each row has a scale of its own, so that a rare sound's hours show as well as a common one's.
function chartRow(label, columns, choose) {
  const name = Object.assign(
    element(
      "th",
      "",
      button("clip", label, () => choose(label)),
    ),
    { scope: "row" },
  );
  const cells = columns.map(() => element("td", "cell", element("span", "unseen")));
  const total = element("td", "figure");
  const row = element("tr", "", name, ...cells, total);
  row.show = ({ values }) => {
    const most = Math.max(1, ...values);
    values.forEach((count, index) => {
      cells[index].style.setProperty("--share", count ? 0.2 + (0.8 * count) / most : 0);
      cells[index].title = `${columns[index].name}: ${count}`;
      setText(cells[index].firstChild, count ? cells[index].title : "");
    });
    setText(total, sum(values).toLocaleString());
  };
  return row;
}

$("chart-kind").oninput = () => redraw();
$("chart-more").onclick = () => {
  showAll = !showAll;
  redraw();
};
