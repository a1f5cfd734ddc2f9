// "Try another wish" on the teaching page: the same agent and concepts, with no question and no training.

import { $, attempt, make, request } from "./shared.js";
import { obstacles, showAnimations, spoken } from "./animations.js";

const share = (value) => `${Math.round(100 * value)}%`;
let showing = null;

function findings(result) {
  const { goal_achieved: achieved, preference_aligned: aligned } = result;
  return [
    achieved !== null && `It finishes its job in ${share(achieved)} of the examples.`,
    aligned !== null && `It follows this wish in ${share(aligned)}.`,
    ...obstacles(result, "this wish"),
  ].filter(Boolean).join(" ");
}

export function showAnotherPreference({ askable, ticket, animations, result }) {
  showing = ticket;
  $("another").hidden = !askable;
  $("another-answer").replaceChildren();
  if (!askable) return;
  $("another-hint").textContent = `It can use ${Object.keys(result.concepts).map(spoken).join(", ")} at once, with no more questions. This does not replace your wish.`;
  $("another-form").onsubmit = attempt(async (event) => {
    event.preventDefault();
    $("another-answer").replaceChildren(make("progress", { ariaLabel: "Thinking" }));
    const tried = await request("/api/try", { say: $("another-say").value }).finally(() => $("another-answer").replaceChildren());
    if (ticket !== showing) return;
    $("another-answer").append(make("blockquote", {}, tried.question ?? `I take that to mean: ${tried.restatement}`));
    if (tried.question) return;
    const player = make("div");
    $("another-answer").append(make("p", {}, findings(tried.result)), player);
    showAnimations(player, { after: animations.after, ...tried.animations });
  });
}
