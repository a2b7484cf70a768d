// Downloading a backup, and restoring one.

import { download, filesAsForm } from "./api.js";
import { announce, withProgress } from "./changes.js";
import { action } from "./controls.js";
import { $, setText } from "./dom.js";
import { ask, openDialog, toast } from "./messages.js";
import { state } from "./state.js";
import { plural } from "./words.js";

const BACKUP_SECONDS = 3600; // hours of background make a gigabyte

$("backup").onclick = action(async () => {
  const name = `${$("device").textContent}-${new Date().toLocaleDateString("sv")}.backup`; // Sweden writes 2026-03-01
  toast("Making the backup…");
  await download("backup", name, { query: { room: $("backup-room").checked }, seconds: BACKUP_SECONDS });
  toast("The backup is ready, and this browser is saving it.");
});

$("restore-open").onclick = () => $("restore-file").click();
$("restore-file").onchange = action(async () => {
  const [file] = $("restore-file").files;
  $("restore-file").value = "";
  if (!file) return;
  if (!state.classes.length) return restore(file, false);
  setText($("restore-name"), file.name);
  $("restore-add").onclick = action(() => restore(file, false));
  $("restore-replace").onclick = action(() => restore(file, true));
  openDialog($("restore"));
});

async function restore(file, replace) {
  const question = {
    title: "Replace this device's sounds?",
    goes: "Every sound and shot that is not in the backup, those sounds' events, and the thresholds set here.",
    stays: "What it ignores, and all that the backup holds.",
    yes: "Replace",
  };
  if (replace && !(await ask(question))) return;
  const answer = await withProgress("Restoring…", "POST", "restore", { query: { replace }, body: filesAsForm([file]) });
  $("restore").close();
  announce(`Restored: ${plural(answer.added, "recording")} added, and ${answer.repeated} here already.`, answer);
}
