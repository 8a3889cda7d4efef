// The screen for many cases, or a cemetery.

import { begin, download, entries, on, onEntry, onModelFile } from "./page.js";
import { forgetResults, onJob, onTable, review } from "./steps.js";

function changed(name) {
  forgetResults();
  if (["models", "kind", "missing", "by", "known_age"].includes(name)) return review("many");
}

begin({ models: [], prior: "reference", kind: "cases", missing: {} });
onEntry(changed);
onModelFile(changed);
onTable(() => {
  Object.assign(entries, { missing: {}, by: "", known_age: "" });
  return review("many");
});
on("click", "#blank", () => download("many/blank", entries, "score-sheet.csv", "blank"));
on("click", "#key", () => download("many/key", entries, "score-sheet-key.csv", "blank"));
on("click", "[data-headers]", ({ dataset }) => {
  for (const header of JSON.parse(dataset.headers)) {
    entries.missing[header] = [...(entries.missing[header] ?? []), dataset.code];
  }
  changed("missing");
});
on("click", "#forget-codes", () => {
  entries.missing = {};
  changed("missing");
});
onJob("many");
