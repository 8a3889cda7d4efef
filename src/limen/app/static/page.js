// What every screen shares: its entries, which last as long as the tab, and its requests.

export const $ = (id) => document.getElementById(id);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const storageKey = location.pathname.split("/").pop() || "case";
export const entries = JSON.parse(sessionStorage.getItem(storageKey) ?? "{}");

export function keep() {
  sessionStorage.setItem(storageKey, JSON.stringify(entries));
}

/** Give the entries their starting values, and take up a model that the address names. */
export function begin(usual) {
  Object.assign(entries, { ...usual, ...entries });
  const model = new URLSearchParams(location.search).get("model");
  if (model) {
    Object.assign(entries, { models: [model], job: "" });
    history.replaceState(null, "", location.pathname);
  }
  keep();
}

/** Listen for an event on any element that matches, now or later. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

let running = 0;

/** Mark the page as busy until the work is done. */
export async function busy(work) {
  document.body.toggleAttribute("data-busy", ++running > 0);
  try {
    return await work();
  } finally {
    document.body.toggleAttribute("data-busy", --running > 0);
  }
}

const STOPPED =
  "limen app has stopped. Your entries are kept in this tab: start the app again on the same " +
  `port, with limen app --port ${location.port}, and open its new address here.`;

/** The reply to a request, or {blob} for a file. Any failure is a reply with an error. */
export async function ask(address, body) {
  try {
    const sent = body instanceof Blob ? body : JSON.stringify(body);
    const response = await fetch(address, body ? { method: "POST", body: sent } : {});
    if (response.headers.get("Content-Type") === "application/json") return await response.json();
    if (response.ok) return { blob: await response.blob() };
    return { error: response.status === 403 ? STOPPED : "limen could not answer. Reload the page." };
  } catch {
    return { error: STOPPED };
  }
}

export function upload(address, file, options = {}) {
  const largest = Number(document.body.dataset.largest);
  if (file.size > largest) {
    return { error: `${file.name} is over ${largest / 1e6} MB, the most that the app takes.` };
  }
  return ask(`${address}?${new URLSearchParams({ name: file.name, ...options })}`, file);
}

/** Save the file of a reply under a name, or else show why there is none. */
export function download(address, body, name, field) {
  return busy(async () => {
    const reply = await ask(address, body);
    showFaults({ [field]: "" });
    if (!reply.blob) return complain(reply, field);
    const href = URL.createObjectURL(reply.blob);
    Object.assign(document.createElement("a"), { href, download: name }).click();
  });
}

/** Call a function with each file that is chosen, even the same one again. */
export function onFile(id, handle) {
  $(id).addEventListener("change", async ({ target }) => {
    const [file] = target.files;
    if (file) await busy(() => handle(file));
    target.value = "";
  });
}

/** Put a reply's fragments in place. The focus and the scrolled lists stay where they were. */
export function show({ html = {}, faults = {} }) {
  const { id, selectionStart, selectionEnd } = document.activeElement;
  const scrolled = all(".scroll[id]").map((list) => [list.id, list.scrollTop]);
  for (const [target, content] of Object.entries(html)) {
    if (!$(target)) continue;
    $(target).innerHTML = content.trim();
    $(target).removeAttribute("aria-busy");
  }
  fill();
  for (const [list, top] of scrolled) $(list)?.scrollTo(0, top);
  if ($(id) && $(id) !== document.activeElement) {
    $(id).focus({ preventScroll: true });
    if (selectionStart != null) $(id).setSelectionRange(selectionStart, selectionEnd);
  }
  showFaults(faults);
}

/** Make each named control show its entry. */
export function fill() {
  for (const control of all("input[name], select[name]")) {
    const value = entries[control.name] ?? "";
    if (control.type === "checkbox") control.checked = value.includes(control.value);
    else if (control.type === "radio") control.checked = value === control.value;
    else if (control.value !== value && (value || control.type === "text")) control.value = value;
  }
  // Where the chosen prior is not on offer, the server too takes the first that is.
  const priors = all('[name="prior"]');
  if (priors.length && !priors.some((radio) => radio.checked)) priors[0].checked = true;
}

/** Keep the entries in step with the named controls, and tell of each change by its name. */
export function onEntry(changed) {
  on("input", "input[name], select[name]", ({ name, type, value }) => {
    const ticked = () => all(`[name="${name}"]:checked`).map((box) => box.value);
    entries[name] = type === "checkbox" ? ticked() : value;
    keep();
    changed(name);
  });
}

export function showFaults(faults) {
  for (const place of all("[data-fault]")) {
    const field = place.dataset.fault;
    if (!Object.hasOwn(faults, field)) continue;
    place.textContent = faults[field];
    $(field.replace("score:", "score-"))?.setAttribute("aria-invalid", faults[field] !== "");
  }
}

export function clearFaults() {
  showFaults(Object.fromEntries(all(".fault[data-fault]").map((p) => [p.dataset.fault, ""])));
}

/** Show a reply's error beside a field, or else at the foot of the window. */
export function complain(reply, field) {
  showFaults(reply.faults ?? {});
  if (field) showFaults({ [field]: reply.error });
  else tell(reply.error);
}

export function tell(message, undo) {
  $("toast").hidden = false;
  $("toast").querySelector("p").textContent = message;
  $("undo").hidden = !undo;
  $("undo").onclick = undo;
}
on("click", "#toast button", () => ($("toast").hidden = true));

/** Let the user add a saved model to those that are chosen. */
export function onModelFile(changed) {
  onFile("model-file", async (file) => {
    const reply = await upload("models", file);
    showFaults({ "model-file": reply.error ?? "" });
    if (reply.error) return;
    entries.models = [...new Set([...entries.models, reply.key])];
    keep();
    await changed("models");
  });
}
