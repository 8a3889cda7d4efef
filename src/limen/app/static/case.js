// The screen for one case.

import {
  $, all, ask, begin, busy, clearFaults, complain, download, entries, keep, on, onEntry, onFile,
  onModelFile, show, showFaults, tell, upload,
} from "./page.js";
import { onScore, paintScores } from "./scores.js";

const BLANK = { name: "", scores: {}, youngest: "", oldest: "", older_than: "", claimed_age: "" };
const PRIORS = ["reference", "flat", "young", "old"];
const PARTS = ["conflict", ...PRIORS.map((key) => `under-${key}`), "next", "older", "claim"];
/** In milliseconds: the wait for more of a typed number, and for the next score. */
const TYPING = 350;
const SCORING = 400;

const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));
let version = 0; // a reply to earlier entries is dropped
let lastPosterior = Promise.resolve();

/** The posterior comes first, and the other parts follow once the user pauses. */
function update({ wait = 0, first = "" } = {}) {
  const mine = ++version;
  for (const part of ["estimate", ...PARTS]) $(part)?.setAttribute("aria-busy", true);
  return busy(async () => {
    if (wait) await pause(wait);
    await lastPosterior;
    if (mine !== version) return;
    const reply = await (lastPosterior = ask("case/posterior", entries));
    if (mine !== version) return;
    clearFaults();
    show(reply);
    if (reply.error) $("estimate").textContent = $("dock").textContent = reply.error;
    if (!reply.estimated) {
      markTraits({});
      return show({ html: Object.fromEntries(PARTS.map((part) => [part, ""])) });
    }
    if (!first) await pause(SCORING);
    for (const part of new Set([first || PARTS[0], ...PARTS])) {
      const answer = mine === version && (await ask(`case/parts/${part}`, entries));
      if (mine !== version) return;
      show({ html: { [part]: "" }, ...answer });
      if (answer.marks) markTraits(answer.marks);
      if (answer.error && !Object.keys(answer.faults ?? {}).length) complain(answer);
    }
  });
}

function markTraits(marks) {
  for (const trait of all(".trait")) {
    trait.querySelector(".mark").textContent = marks[trait.dataset.trait] ?? "";
  }
}

let sheets = 0;

function buildSheet() {
  const mine = ++sheets;
  version++;
  return busy(async () => {
    const reply = await ask("case/sheet", entries);
    if (mine !== sheets) return;
    if (reply.error) return complain(reply);
    for (const [column, level] of Object.entries(reply.levels ?? {})) {
      if (level) entries.scores[column] = level;
    }
    keep();
    show(reply);
    paintScores();
    await update();
  });
}

/** Take up other entries, in a way that can be undone. */
function replace(next, message) {
  const before = structuredClone(entries);
  Object.assign(entries, structuredClone(next));
  tell(message, () => {
    Object.assign(entries, before);
    buildSheet();
  });
  return buildSheet();
}

function changed(name) {
  const first = { older_than: "older", claimed_age: "claim" }[name];
  if (name === "models") return buildSheet();
  if (name === "prior") update();
  if (first || ["youngest", "oldest"].includes(name)) update({ wait: TYPING, first });
}

const fileName = () => entries.name.trim() || "case";

begin({ ...structuredClone(BLANK), models: [], prior: "reference", analyst: "", laboratory: "" });
onEntry(changed);
onModelFile(changed);
onScore((typing) => {
  $("toast").hidden = true; // to undo now would lose this score
  update({ wait: typing ? TYPING : 0 });
});
onFile("case-file", async (file) => {
  const reply = await upload("case/open", file);
  showFaults({ "case-file": reply.error ?? "" });
  if (!reply.error) await replace(reply.entries, [`Opened ${file.name}.`, ...reply.notes].join(" "));
});
on("click", "#new", () => replace(BLANK, "The sheet is cleared for a new case."));
on("click", "#save", () => download("case/save", entries, `${fileName()}.csv`));
on("click", "#report", () => download("case/report", entries, `${fileName()}.html`));
on("click", "#find-fault", () => all('[aria-invalid="true"]')[0]?.focus());
on("click", "#find-notes", () => $("notes").firstElementChild.scrollIntoView({ block: "nearest" }));
on("click", "[data-go]", ({ dataset }) => {
  const trait = all(".trait").find((one) => one.dataset.trait === dataset.go);
  trait.scrollIntoView({ block: "center" });
  trait.querySelector("[data-column]").focus();
});
buildSheet();
