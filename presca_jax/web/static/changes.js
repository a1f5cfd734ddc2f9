// What a preference or a correction changed: both lengths, both routes, and the moments on the timeline.

import { $, make } from "./shared.js";

export const metres = (value) => `${value.toFixed(1)} m`;
const ending = ({ arrived, length_m: length }) => `${arrived ? "reached the goal" : "gave up"} after ${metres(length)}`;

export function showChanges(record, goTo, withdraw) {
  const { uncorrected, without_preference: withoutPreference, corrections } = record;
  $("length").textContent = [
    uncorrected ? `With your correction${corrections.length > 1 ? "s" : ""}, it ${ending(record)}. Left to itself, it ${ending(uncorrected)}.` : `It ${ending(record)}.`,
    withoutPreference ? `Without your wish, it ${ending(withoutPreference)}.` : "",
    ...record.notes,
    record.stopped_for.length ? "To let it through, start a new trip and tick “but cross it if there is no other way”." : "",
  ].join(" ");
  $("compared").replaceChildren(
    uncorrected || withoutPreference ? "Grey line: this trip. " : "",
    uncorrected ? make("b", { className: "orange" }, "Thin dashes: left to itself. ▲ marks a correction. ") : "",
    withoutPreference ? make("b", { className: "green" }, "Thin dots: without your wish. ◆ marks where your wish changes its way.") : "");
  const mark = (step, sign, className, ariaLabel) => {
    const button = make("button", { className, ariaLabel, title: ariaLabel, onclick: () => goTo(step) }, sign);
    button.style.left = `${(100 * step) / Math.max(1, record.path.length - 1)}%`;
    return button;
  };
  $("marks").replaceChildren(
    ...record.detour_steps.map((step) => mark(step, "◆", "green", `Your wish changed its way at step ${step}`)),
    ...corrections.map(({ step }) => mark(step, "▲", "orange", `You corrected it at step ${step}`)));
  $("corrections").replaceChildren(...corrections.map(({ step, opening, outcome }, number) => make("li", {},
    `At step ${step}, you sent it to opening ${opening + 1}. “${outcome.text}”`,
    make("button", { ariaLabel: `Undo correction ${number + 1}`, onclick: () => withdraw(number) }, "Undo"))));
}

export function drawChanges(view, { path, uncorrected, without_preference: withoutPreference }) {
  if (uncorrected || withoutPreference) view.line(path, "#8d8d8d", 1);
  if (uncorrected) view.line(uncorrected.path, "#b34a00", 1.5, [6, 4]);
  if (withoutPreference) view.line(withoutPreference.path, "#1c6e3d", 2, [2, 3]);
}
