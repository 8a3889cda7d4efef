// What the two screens with a table share: opening it, reviewing it, and following a job.

import {
  $, all, ask, busy, clearFaults, complain, download, entries, keep, on, onFile, show, showFaults,
  upload,
} from "./page.js";

/** Milliseconds between looks at a job. */
const POLL = 400;

let reviews = 0;

/** Show how the table is understood under the present entries. */
export function review(screen) {
  const mine = ++reviews;
  keep();
  $("start").disabled = true;
  return busy(async () => {
    const reply = await ask(`${screen}/review`, entries);
    if (mine !== reviews) return;
    if (reply.error) return complain(reply);
    clearFaults();
    show(reply);
    $("table-name").textContent = entries.table ? entries.tableName : "";
    $("start").disabled = !reply.ready;
  });
}

/** A result belongs to the entries that made it. */
export function forgetResults() {
  entries.job = "";
  keep();
  show({ html: { results: "" } });
}

/** Let the user choose or drop a table. `opened` is called once it has been read. */
export function onTable(opened) {
  let last; // sent again if it could be read in two ways

  async function open(file, options) {
    const reply = await upload("tables", file, options);
    showFaults({ table: reply.error ?? "" });
    $("asks").hidden = !reply.asks?.length;
    for (const field of all("[data-ask]")) field.hidden = !reply.asks?.includes(field.dataset.ask);
    last = file;
    if (reply.error) return;
    Object.assign(entries, { table: reply.key, tableName: file.name });
    forgetResults();
    await opened();
  }

  onFile("table-file", open);
  on("click", "#read-again", () =>
    busy(() => open(last, { sheet: $("ask-sheet").value, decimal: $("ask-decimal").value })),
  );
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      $("drop").classList.toggle("over", type === "dragover");
      const [file] = event.dataTransfer.files;
      if (type === "drop" && file && !$("form").disabled) busy(() => open(file));
    });
  }
}

/** Let the user start and cancel the screen's job, and take up one that is under way. */
export function onJob(screen) {
  async function follow() {
    let job;
    while ((job = await ask(`jobs/${entries.job}`)).state === "running") {
      const appears = $("job").hidden;
      $("job").hidden = false;
      $("form").disabled = true;
      $("job-step").textContent = job.step;
      $("job-bar").value = Math.max(job.share, 0.02);
      $("job-time").textContent = `${job.seconds} s`;
      if (appears) $("job").scrollIntoView({ block: "nearest" });
      await new Promise((resolve) => setTimeout(resolve, POLL));
    }
    const results = job.state === "done" ? await ask(`${screen}/results/${entries.job}`) : job;
    $("job").hidden = true;
    $("form").disabled = false;
    if (results.html) {
      show(results);
      $("results").firstElementChild.scrollIntoView();
    } else {
      forgetResults();
      showFaults({ job: results.error || job.failure });
    }
  }

  on("click", "#start", () =>
    busy(async () => {
      forgetResults();
      clearFaults();
      $("form").disabled = true;
      const reply = await ask(`${screen}/start`, entries);
      $("form").disabled = !reply.error;
      if (reply.error) return complain(reply, "job");
      entries.job = reply.job;
      keep();
      await follow();
    }),
  );
  on("click", "#cancel", () => ask(`jobs/${entries.job}/cancel`, {}));
  on("click", "[data-file]", ({ dataset }) =>
    download(`jobs/${entries.job}/files/${dataset.file}`, null, dataset.as ?? dataset.file),
  );
  busy(async () => {
    await review(screen);
    if (entries.job) await follow();
  });
}
