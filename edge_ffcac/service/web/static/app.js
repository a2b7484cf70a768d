// Signing in, the settings, and the loop that keeps the page current.

import { call, hasToken, setToken } from "./api.js";
import { updateClasses } from "./classes.js";
import { updateEvents } from "./events.js";
import { showSources, showTrouble, updateLive } from "./live.js";
import { $, action, change, pause, setText } from "./widgets.js";

const SWITCHES = ["learn_room", "keep_audio"];

async function updateSettings() {
  const settings = await call("GET", "settings");
  $("sensitivity").value = settings.sensitivity;
  for (const name of SWITCHES) $(name).checked = settings[name];
}

const tune = (body) => change("Saved.", "PATCH", "settings", { body }).finally(updateSettings);
$("sensitivity").onchange = action(() => tune({ sensitivity: Number($("sensitivity").value) }));
for (const name of SWITCHES) $(name).onchange = action(() => tune({ [name]: $(name).checked }));

async function updateStatus() {
  const status = await call("GET", "status", { seconds: 5 });
  setText($("device"), status.device);
  setText($("extractor"), `${status.extractor} on ${status.backend}`);
  document.title = `${status.device} · edge-ffcac`;
  showSources(status.sources);
}

function showPage(open) {
  document.querySelector("main").hidden = $("teach-open").hidden = !open;
  $("sign-in").hidden = open;
}

function signIn() {
  showPage(false);
  $("token-problem").hidden = !hasToken();
  return new Promise((resolve) => {
    $("sign-in").onsubmit = (event) => {
      event.preventDefault();
      setToken($("token").value);
      resolve();
    };
  });
}

async function follow() {
  await updateStatus();
  showPage(true);
  let [seen, eventsDue] = [{}, 0];
  for (;;) {
    if (!document.hidden) {
      const live = await updateLive();
      const changed = live.revision !== seen.revision;
      if (changed) await Promise.all([updateClasses(), updateSettings()]);
      // Events are stored a moment after they are reported, and go a moment after their class, so they are read again then.
      const heard = live.event_count !== seen.event_count;
      if (changed || heard || (eventsDue && performance.now() > eventsDue)) {
        eventsDue = changed || heard ? performance.now() + 1500 : 0;
        await updateEvents();
      }
      seen = live;
    }
    await pause(0.25);
  }
}

// A link may carry the token after #token=, a part that browsers never send.
if (location.hash.startsWith("#token=")) {
  setToken(decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", location.pathname);
}

for (;;) {
  try {
    await follow();
  } catch (error) {
    if (error.status === 401) {
      await signIn();
    } else {
      showPage(true);
      showTrouble("No connection", error.message);
      await pause(2);
    }
  }
}
