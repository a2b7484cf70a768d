// The views, and the loop that keeps the one on show the same as the device.

import { call, SIGNED_OUT, UNREACHED } from "./api.js";
import "./backup.js";
import { showBuiltIn, showWelcome } from "./built-in.js";
import { showClasses } from "./classes.js";
import { $, setText } from "./dom.js";
import { showLatest } from "./events.js";
import { showHistory } from "./history.js";
import { showIgnored } from "./ignored.js";
import { showSources, showTrouble, updateLive } from "./live.js";
import { showNotice } from "./messages.js";
import { showUnderWay } from "./record.js";
import { showSettings } from "./settings.js";
import { followLink, noteLink, showSignedIn } from "./sign-in.js";
import { loadClasses, refreshNow, rest, state } from "./state.js";
import { resumeTeaching } from "./teach.js";

const VIEWS = {
  live: [showWelcome, showLatest],
  events: [showHistory],
  sounds: [showClasses, showIgnored],
  settings: [showSettings],
};
const LIVE_SECONDS = 0.25;
const OTHER_SECONDS = 0.5;
const RETRY_SECONDS = 2;

let view = "live";

function showView() {
  noteLink();
  const named = location.hash.slice(1);
  view = Object.hasOwn(VIEWS, named) ? named : "live";
  for (const name of Object.keys(VIEWS)) {
    $(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav [href="#${name}"]`).setAttribute("aria-current", name === view && "page");
  }
  scrollTo(0, 0);
  refreshNow();
}

async function connect() {
  await followLink();
  const status = await call("GET", "status", { seconds: 5 });
  setText($("device"), status.device);
  setText($("extractor"), `${status.extractor} on ${status.backend}`);
  document.title = `${status.device} · edge-ffcac`;
  showSources(status.sources);
  showSignedIn(true);
}

// A part that the device cannot give, such as a damaged history, does not keep the others from being shown.
async function refresh(parts) {
  const failures = (await Promise.allSettled(parts.map((show) => show()))).map(({ reason }) => reason).filter(Boolean);
  const fatal = failures.find(({ status }) => status === undefined || status === UNREACHED || status === SIGNED_OUT);
  if (fatal) throw fatal;
  showNotice($("problem"), failures[0]?.message);
}

async function follow() {
  await connect();
  resumeTeaching();
  for (let seen = {}; ; await rest(state.stale ? 0 : view === "live" ? LIVE_SECONDS : OTHER_SECONDS)) {
    const stale = state.stale;
    state.stale = false;
    if (document.hidden) continue;
    await followLink();
    const now = { ...(await updateLive()), day: new Date().getDate() };
    showUnderWay(now.enrollment);
    if (stale || now.revision !== seen.revision) await loadClasses();
    if (stale || ["revision", "history", "day"].some((key) => now[key] !== seen[key]))
      await refresh([...VIEWS[view], showBuiltIn]);
    seen = now;
  }
}

addEventListener("hashchange", showView);
document.addEventListener("visibilitychange", refreshNow);
showView();

for (;;) {
  try {
    await follow();
  } catch (error) {
    if (error.status === undefined) reportError(error);
    const signedOut = error.status === SIGNED_OUT;
    if (signedOut) showSignedIn(false);
    showTrouble(error.status === UNREACHED ? "No connection" : "Not known");
    showNotice($("problem"), !signedOut && `${error.message} What is shown may be out of date.`);
    await rest(RETRY_SECONDS);
  }
}
