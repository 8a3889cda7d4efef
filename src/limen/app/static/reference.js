// The screen that fits a model to the user's own reference sample.

import { $, all, begin, entries, keep, on, onEntry, showFaults, tell } from "./page.js";
import { forgetResults, onJob, onTable, review } from "./steps.js";

const traitOf = (element) => element.closest("[data-trait]").dataset.trait;
const draft = () => all("#editor li").map((li) => [li.dataset.code, li.querySelector("select").value]);

function changed() {
  forgetResults();
  return review("reference");
}

function keepDraft() {
  entries.drafts[traitOf($("editor"))] = draft();
  keep();
}

async function closeEditor(next) {
  delete entries.drafts[traitOf($("editor"))];
  entries.editing = "";
  await next();
  ($("editor") ?? $("start")).focus();
}

begin({ roles: {}, stages: {}, missing: {}, drafts: {} });
onEntry((name) => {
  if (["age", "codes"].includes(name)) changed();
  else if ($("validation")) tell("The model below is kept as it is. Fit again to include this.");
});
// A corrected file keeps the answers about its traits. Another file starts afresh.
let tableName = entries.tableName;
onTable(() => {
  if (entries.tableName !== tableName) {
    Object.assign(entries, { age: "", codes: "", roles: {}, stages: {}, missing: {}, drafts: {}, editing: "" });
  }
  tableName = entries.tableName;
  return review("reference");
});
on("input", "[data-role]", (select) => {
  entries.roles[traitOf(select)] = select.value;
  changed();
});
on("click", "[data-edit]", async (button) => {
  entries.editing = traitOf(button);
  await review("reference");
  $("editor")?.focus();
});
on("click", "[data-absent]", ({ dataset }) => {
  entries.codes = [entries.codes, dataset.absent].filter(Boolean).join(", ");
  changed();
});
on("input", "#editor li select", keepDraft);
on("click", "[data-move]", (button) => {
  const item = button.closest("li");
  if (button.dataset.move === "up") item.previousElementSibling?.before(item);
  else item.nextElementSibling?.after(item);
  button.focus();
  keepDraft();
});
on("click", "#confirm", () => {
  const undecided = draft().filter(([, use]) => !use).map(([code]) => code);
  if (undecided.length) return showFaults({ editor: `Choose a meaning for ${undecided.join(", ")}.` });
  const stages = [];
  const missing = [];
  for (const [code, use] of draft()) {
    if (use === "missing") missing.push(code);
    else if (use === "same" && stages.length) stages.at(-1).push(code);
    else stages.push([code]);
  }
  if (stages.length < 2) return showFaults({ editor: "A trait needs at least two stages." });
  const alike = $("alike")?.checked ? JSON.parse($("alike").dataset.traits) : [];
  for (const trait of [traitOf($("editor")), ...alike]) {
    entries.stages[trait] = stages;
    entries.missing[trait] = missing;
  }
  closeEditor(changed);
});
on("click", "#leave-out", (button) => {
  entries.roles[traitOf(button)] = "unused";
  closeEditor(changed);
});
on("click", "#close-editor", () => closeEditor(() => review("reference")));
onJob("reference");
