// Signing in and out. A token is stored only once the device has accepted it, so a bad link never replaces a good one.

import { call, forgetToken, SIGNED_OUT, storedToken, storeToken } from "./api.js";
import { action } from "./controls.js";
import { $ } from "./dom.js";
import { ask, showNotice, toast } from "./messages.js";
import { refreshNow } from "./state.js";

const IN_A_LINK = "#token=";

let linked = null; // a link's token, until the device has judged it

// As it stands in a link, or as it was typed. A token of the user's own may itself hold a %.
function readings(text) {
  const token = text.split(IN_A_LINK).at(-1).trim();
  try {
    return new Set([decodeURIComponent(token), token]);
  } catch {
    return [token];
  }
}

async function tryToken(text) {
  for (const token of readings(text)) {
    try {
      await call("GET", "status", { token });
      storeToken(token);
      return true;
    } catch (error) {
      if (error.status !== SIGNED_OUT) throw error;
    }
  }
  return false;
}

// Takes the token out of the address at once, so that it stays out of bookmarks and the back button.
export function noteLink() {
  if (!location.hash.startsWith(IN_A_LINK)) return;
  linked = location.hash;
  history.replaceState(null, "", location.pathname);
}

export async function followLink() {
  if (!linked) return;
  const text = linked;
  const accepted = await tryToken(text);
  if (linked === text) linked = null;
  if (accepted) return;
  if (await tryToken(storedToken() ?? "")) toast("That link's token is wrong. You are still signed in.");
  else showNotice($("token-problem"), "That link does not hold this device's token.");
}

export function showSignedIn(signedIn) {
  if (!signedIn && $("sign-in").hidden) {
    for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    if (storedToken() && $("token-problem").hidden) showNotice($("token-problem"), "The device's token has changed.");
  }
  if (signedIn) showNotice($("token-problem"), null);
  $("sign-in").hidden = signedIn;
  for (const part of document.querySelectorAll("main, nav, #teach-open, #extractor")) part.hidden = !signedIn;
}

$("sign-in").onsubmit = action(async () => {
  if (!(await tryToken($("token").value))) return showNotice($("token-problem"), "That is not this device's token.");
  $("token").value = "";
  refreshNow();
});

$("sign-out").onclick = action(async () => {
  const question = {
    title: "Sign out?",
    goes: "This browser forgets the token.",
    stays: "The device goes on listening.",
    yes: "Sign out",
  };
  if (!(await ask(question))) return;
  forgetToken();
  location.reload();
});
