// Telling the user: a short toast, an error where they are looking, and a question before anything is destroyed.

import { CANCELLED } from "./api.js";
import { $, element, setText, showText } from "./dom.js";
import { linesForThePage } from "./words.js";

const TOAST_SECONDS = 10;

let toastTimer;

export const paragraphs = (lines) =>
  lines.map((line) => element("p", line.startsWith("Warning:") ? "warning" : "", line));

// One line. All that does not fit in it is behind a button.
export function toast(text, details = []) {
  setText($("toast-text"), text);
  $("toast").hidden = false;
  $("toast-more").hidden = !details.length && $("toast-text").scrollHeight <= $("toast-text").clientHeight + 1;
  $("toast-more").onclick = () => {
    $("toast").hidden = true;
    $("details-text").replaceChildren(...paragraphs([...new Set([text, ...details])]));
    $("details").showModal();
  };
  hideToastLater();
}

function hideToastLater() {
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => {
    if ($("toast").matches(":hover, :focus-within")) hideToastLater();
    else $("toast").hidden = true;
  }, 1000 * TOAST_SECONDS);
}

$("toast-close").onclick = () => ($("toast").hidden = true);

// A dialog covers the toast, so it has a place of its own for messages.
const openNotice = () => [...document.querySelectorAll("dialog[open] [role=alert]")].at(-1);

export function showNotice(target, message) {
  const lines = message ? linesForThePage(message) : [];
  target.hidden = !message;
  if (target.textContent !== lines.join("")) target.replaceChildren(...lines.map((line) => element("p", "", line)));
}

export function tell(text, details = []) {
  if (openNotice()) showNotice(openNotice(), [text, ...details].join("\n"));
  else toast(text, details);
}

export function report(error) {
  if (error.status === undefined) reportError(error); // a fault of the page's own, which belongs in the console too
  const [first, ...others] = linesForThePage(error.message);
  tell(error.status === CANCELLED ? "Cancelled. Nothing was changed." : first, others);
}

export function openDialog(dialog) {
  for (const notice of dialog.querySelectorAll("[role=alert]")) showNotice(notice, null);
  $("toast").hidden = true;
  if (!dialog.open) dialog.showModal();
}

// For a dialog that Escape, or a phone's back button, must not simply close.
export function onEscape(dialog, work) {
  const instead = (event) => {
    event.preventDefault();
    work();
  };
  // A browser lets only one `cancel` in a row be prevented, so the key is caught before that.
  dialog.onkeydown = (event) => {
    if (event.key === "Escape") instead(event);
  };
  dialog.oncancel = (event) => {
    if (event.target === dialog) instead(event); // a file chooser's `cancel` bubbles here too
  };
}

// Resolves to whether the user agreed. The safe answer has the focus.
export function ask({ title, goes, stays, yes, no = "Cancel" }) {
  setText($("question-title"), title);
  showText($("question-goes"), goes);
  showText($("question-stays"), stays);
  setText($("question-yes"), yes);
  setText($("question-no"), no);
  $("question").showModal();
  return new Promise((resolve) => {
    const answer = (agreed) => () => {
      $("question").close();
      resolve(agreed);
    };
    $("question-yes").onclick = answer(true);
    $("question-no").onclick = answer(false);
    $("question").onclose = () => $("question").open || resolve(false);
  });
}

for (const button of document.querySelectorAll("[data-closes]"))
  button.onclick = () => button.closest("dialog").close();
