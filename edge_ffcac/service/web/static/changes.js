// Changing what the device knows: with progress, a way to cancel, and the true outcome even if the Wi-Fi drops.

import { call, Refusal, UNREACHED } from "./api.js";
import { $, pause, setText } from "./dom.js";
import { onEscape, tell } from "./messages.js";
import { refreshNow } from "./state.js";

const POLL_SECONDS = 0.25;
const UNKNOWN = "The device did not answer, so this may or may not have been done. The page will show which.";

export const TOO_LATE = "It was too late to cancel.";

// Resolves to the device's answer. That has `late` set if the user had tried to cancel.
export async function withProgress(title, method, route, { query, body } = {}) {
  const task = { id: Math.floor(Math.random() * 2 ** 48), cancelled: false, lost: false, over: new AbortController() };
  showDialog(title, task);
  const request = call(method, route, { query: { ...query, task: task.id }, body, signal: task.over.signal });
  const followed = follow(task);
  const answered = request.catch((error) => {
    if (error.status !== UNREACHED) throw error;
    task.lost = true;
    return followed;
  });
  try {
    return { ...(await Promise.race([answered, followed])), late: task.cancelled };
  } finally {
    task.over.abort();
    $("work").close();
    refreshNow();
  }
}

// Make a change, and pass on what the device advises about it.
export async function change(title, done, method, route, options) {
  announce(done, await withProgress(title, method, route, options));
}

export function announce(done, { late, advice = [] }) {
  const warning = advice.find((line) => line.startsWith("Warning:"));
  const text = [late && TOO_LATE, done, warning].filter(Boolean).join(" ");
  tell(
    text,
    advice.filter((line) => line !== warning),
  );
}

function showDialog(title, task) {
  const cancel = () => {
    task.cancelled = true;
    setText($("work-title"), "Cancelling…");
    call("DELETE", `tasks/${task.id}`).catch(() => {}); // `follow` asks again
  };
  setText($("work-title"), title);
  showProgress({});
  $("work-cancel").onclick = cancel;
  onEscape($("work"), cancel);
  $("work").showModal();
}

function showProgress({ step, done, total }) {
  setText(
    $("work-step"),
    step ? `${step}${total ? `, ${Math.floor((100 * done) / total)}%` : ""}` : "Waiting for the device",
  );
  if (total) $("work-bar").value = done / total;
  else $("work-bar").removeAttribute("value");
}

// Shows the progress, and ends as the request did if that is seen here first.
async function follow(task) {
  for (await pause(POLL_SECONDS); !task.over.signal.aborted; await pause(POLL_SECONDS)) {
    const state = await call("GET", `tasks/${task.id}`, { seconds: 5 }).catch((error) => ({ error }));
    if (task.over.signal.aborted) return;
    if (state.status === 200) return state.answer;
    if (state.status) throw new Refusal(state.status, state.answer.error);
    if (!state.error) {
      showProgress(state);
      if (task.cancelled && !state.cancelling) call("DELETE", `tasks/${task.id}`).catch(() => {});
    } else if (task.lost || (task.cancelled && state.error.status === UNREACHED)) {
      throw new Refusal(UNREACHED, UNKNOWN);
    } else if (state.error.status === UNREACHED) {
      showProgress({ step: state.error.message });
    }
  }
}
