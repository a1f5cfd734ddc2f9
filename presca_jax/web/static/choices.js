// The floors that are ticked, and keeping them with the trip.
// A tab keeps its own choices. The server keeps the last ones, for a new tab or a new link.

import { $, make, notify } from "./shared.js";
import { requestPatiently } from "./connection.js";

let [floors, sent, sending] = [[], null, Promise.resolve()];

export const recall = async () => JSON.parse(sessionStorage.getItem(location.pathname)) ?? requestPatiently("/api/choices");

// `step` is null until the robot is sent. The server is not told of each step that is played.
export function remember(trip, step, more = {}) {
  const ticks = floors.map(({ words, box, mayCross }) => ({ words, is_ticked: box.checked, may_cross: mayCross.checked }));
  sessionStorage.setItem(location.pathname, JSON.stringify({ trip, step, ticks, ...more }));
  const text = JSON.stringify({ trip, step: step === null ? null : 0, ticks, ...more });
  if (text !== sent) sending = sending.then(() => requestPatiently("/api/choices", JSON.parse(text))).catch((error) => notify(error.message));
  sent = text;
  return sending;
}

// Each is ticked as it was `left`. One that is new is ticked if a flag names it, or it was just taught.
export async function showFloors(left) {
  const listed = (await requestPatiently("/api/floors")).map(({ concept, words, is_avoided: isAvoided, if_possible: ifPossible }) => {
    const tick = left?.ticks?.find((each) => each.words === words) ?? { is_ticked: isAvoided || Boolean(left?.is_teaching), may_cross: ifPossible };
    const box = make("input", { type: "checkbox", checked: Boolean(concept) && tick.is_ticked, disabled: !concept });
    return { concept, words, box, mayCross: make("input", { type: "checkbox", checked: tick.may_cross }) };
  });
  $("floors").append(...listed.map(({ concept, words, box, mayCross }) => make("div", { className: "row" },
    make("label", {}, box, ` ${words}`),
    concept ? make("label", { className: "soft" }, mayCross, " but cross it if there is no other way") : make("span", { className: "soft" }, "It is not sure of this one yet. Teach it again."))));
  floors = listed.filter(({ concept }) => concept);
}

// The fields of a trip that say what to keep off.
export function preference() {
  const ticked = floors.filter(({ box }) => box.checked);
  return { avoid: ticked.map(({ concept }) => concept), if_possible: ticked.filter(({ mayCross }) => mayCross.checked).map(({ concept }) => concept[0]) };
}
