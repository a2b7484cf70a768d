// Counts, lengths and times as people say them.

const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });
const DAY_AND_YEAR = new Intl.DateTimeFormat([], { dateStyle: "medium" });

export const quoted = (label) => `“${label}”`;
export const facts = (...parts) => parts.filter(Boolean).join(" · ");
export const plural = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;
export const decibels = (level) => `${Math.round(level)} dB`.replace("-", "−");
export const timeOfDay = (date) => TIME.format(date);
export const shortDay = (date) => DAY.format(date);

// For comparing what the user types with a label.
export const folded = (text) => text.normalize().trim().replace(/\s+/g, " ").toLowerCase();

export function length(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return seconds < 3600 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function ago(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  return whole < 60 ? `${whole} s ago` : `${Math.floor(whole / 60)} min ${whole % 60} s ago`;
}

// A place in a recording, as in 1:05.3.
export function position(seconds, digits = 1) {
  const rounded = Number(seconds.toFixed(digits));
  return `${Math.floor(rounded / 60)}:${rounded % 60 < 10 ? "0" : ""}${(rounded % 60).toFixed(digits)}`;
}

export function midnight(daysAgo) {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() - daysAgo);
}

export function when(time) {
  const date = new Date(time);
  const named = ["Today", "Yesterday"].find((_, daysAgo) => midnight(daysAgo).toDateString() === date.toDateString());
  const day = named ?? (date.getFullYear() === new Date().getFullYear() ? DAY : DAY_AND_YEAR).format(date);
  return `${day}, ${timeOfDay(date)}`;
}

// The device's messages also serve a terminal. A sentence that gives a command is of no use on a phone.
export function linesForThePage(message) {
  const givesCommand = (sentence) => /(`|: )edge-ffcac [a-z]/.test(sentence);
  const kept = (line) =>
    line
      .match(/.*?(\. |$)/gs)
      .filter((sentence) => !givesCommand(sentence))
      .join("")
      .trim();
  return message.split("\n").map((line) => kept(line) || line);
}
