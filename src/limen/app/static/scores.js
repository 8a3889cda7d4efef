// The controls of the score sheet. A stage's entry is the first and the last code of its span.

import { all, entries, keep, on, tell } from "./page.js";

/** Keys that follow within so many milliseconds make one score, as 1 and 2 make 12. */
const TYPING = 1000;

const codesOf = (control) => all("[data-code]", control).map((option) => option.dataset.code);
const takesSpans = (control) => control.getAttribute("aria-multiselectable") === "true";

/** The places of a control's first and last chosen stage, or null. */
function spanOf(control) {
  const score = entries.scores[control.dataset.column];
  const places = Array.isArray(score) ? score.map((code) => codesOf(control).indexOf(code)) : [-1];
  return places.includes(-1) ? null : places;
}

export function paintScores(controls = all("[data-column]")) {
  for (const control of controls) {
    if (control.tagName === "INPUT") {
      const typed = entries.scores[control.dataset.column] ?? "";
      if (control !== document.activeElement) control.value = typed;
      continue;
    }
    const [first, last] = spanOf(control) ?? [-1, -1];
    all("[data-code]", control).forEach((option, place) => {
      option.setAttribute("aria-selected", first <= place && place <= last);
    });
  }
  const isScored = (trait) => all("[data-column]", trait).some((c) => entries.scores[c.dataset.column]);
  for (const count of all("[data-count]")) {
    count.textContent = all(`#${count.dataset.count} .trait`).filter(isScored).length || "";
  }
}

/** The stages that some typed keys mean, as places; or null if they begin no score. */
function typedSpan(typed, codes) {
  const placeOf = (text) => {
    const folded = codes.map((code) => code.toLowerCase());
    return folded.includes(text) ? folded.indexOf(text) : folded.findIndex((c) => c.startsWith(text));
  };
  if (placeOf(typed) >= 0) return [placeOf(typed), placeOf(typed)];
  const [, first, last] = typed.match(/^(.+?)[-/](.*)$/) ?? [];
  const places = first ? [placeOf(first), placeOf(last || first)] : [-1];
  return places.includes(-1) ? null : places;
}

/** Move to the same side of the next trait, or of the one before. */
function moveOn(control, step) {
  const traits = all(".trait");
  const side = control.closest(".side")?.dataset.side;
  const trait = traits[traits.indexOf(control.closest(".trait")) + step];
  const sides = trait ? all(".side", trait) : [];
  (sides.find((one) => one.dataset.side === side) ?? sides[0])?.querySelector("[data-column]").focus();
}

/** Make the sheet work. `changed` is told whether the user may still be typing a number. */
export function onScore(changed) {
  let anchor = 0; // the place from which a span grows
  let dragging = null;
  let typed = { control: null, text: "", time: 0 };

  function enter(control, score, typing = false) {
    const { column } = control.dataset;
    if (JSON.stringify(entries.scores[column]) === JSON.stringify(score)) return;
    if (score) entries.scores[column] = score;
    else delete entries.scores[column];
    keep();
    paintScores([control]);
    changed(typing);
  }

  function choose(control, from, to) {
    const codes = codesOf(control);
    const places = takesSpans(control) ? [Math.min(from, to), Math.max(from, to)] : [to, to];
    anchor = from;
    enter(control, places.map((place) => codes[place]));
  }

  const placeAt = (control, { clientX, clientY }) =>
    all("[data-code]", control).indexOf(document.elementFromPoint(clientX, clientY));

  // A score is made on release, so that a finger which scrolls the page changes nothing.
  on("pointerdown", ".stages", (control, event) => {
    const place = placeAt(control, event);
    dragging = place < 0 || event.button ? null : { control, place };
  });
  document.addEventListener("pointercancel", () => (dragging = null));
  document.addEventListener("pointerup", (event) => {
    const { control, place: from } = dragging ?? {};
    dragging = null;
    const to = control ? placeAt(control, event) : -1;
    if (to < 0) return;
    const span = spanOf(control);
    typed.text = "";
    if (event.shiftKey && span) choose(control, to < span[0] ? span[1] : span[0], to);
    else if (from === to && span?.every((place) => place === to)) enter(control, undefined);
    else choose(control, from, to);
  });

  on("input", "input[data-column]", (input) => enter(input, input.value.trim() || undefined, true));

  on("keydown", "[data-column]", (control, event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const down = { ArrowDown: 1, Enter: 1, ArrowUp: -1 }[event.key];
    const across = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (down) moveOn(control, down);
    else if (control.tagName === "INPUT") return;
    else if (across) step(control, across, event.shiftKey);
    else if (["Delete", "Backspace"].includes(event.key)) enter(control, undefined);
    else if (event.key.length === 1) return type(control, event);
    else return;
    typed.text = "";
    event.preventDefault();
  });

  function step(control, across, extend) {
    const span = spanOf(control);
    const last = codesOf(control).length - 1;
    if (!span) return across > 0 ? choose(control, 0, 0) : choose(control, last, last);
    const [fixed, moving] = anchor === span[1] ? [span[1], span[0]] : span;
    const to = Math.min(Math.max(moving + across, 0), last);
    choose(control, extend ? fixed : to, to);
  }

  function type(control, event) {
    const key = event.key.toLowerCase();
    const recent = event.timeStamp - typed.time < TYPING || /[-/]$/.test(typed.text);
    const longer = (typed.control === control ? typed.text : "") + key;
    const readings = recent ? [longer] : [key, longer];
    const text = readings.find((one) => typedSpan(one, codesOf(control))) ?? readings[0];
    const span = typedSpan(text, codesOf(control));
    if (!span && !/[\d-]/.test(key)) return;
    event.preventDefault();
    typed = { control, text, time: event.timeStamp };
    if (span) return choose(control, ...span);
    // Its last key alone might be a stage, as with -1 or 99, and must not be taken for one.
    enter(control, undefined);
    tell(`“${text}” is not a stage of this trait, which is now blank.`);
  }
}
