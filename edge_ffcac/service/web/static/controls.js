// Buttons and forms whose work may take a while, and may fail.

import { element, icon, setName } from "./dom.js";
import { report } from "./messages.js";

// A handler that cannot run twice at once, and whose failure is shown. `disabled` would cost the control its focus.
export function action(work) {
  let busy = false;
  return async (event) => {
    const control = event.currentTarget;
    if (event.type === "submit") event.preventDefault();
    if (busy) return;
    busy = true;
    control.setAttribute("aria-busy", true);
    try {
      await work(event);
    } catch (error) {
      report(error);
    } finally {
      busy = false;
      control.removeAttribute("aria-busy");
    }
  };
}

export function button(className, content, work) {
  const made = element("button", className, content);
  made.type = "button";
  made.onclick = action(work);
  return made;
}

// The second click of a double tap is passed over, since by then the next row's bin lies under the finger.
export function binButton(name, work) {
  const made = button("icon", icon("remove"), (event) => event.detail > 1 || work());
  setName(made, name);
  return made;
}

export const loudness = (decibels) => Math.min(1, Math.max(0, 1 + decibels / 80));
