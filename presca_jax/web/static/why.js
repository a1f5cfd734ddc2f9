// "Why not…?" on the teaching page: the agent's answer, and the pictures that it objects to.

import { $, address, attempt, make, request } from "./shared.js";

const words = (name) => name.replaceAll("_", " ");
let showing = null;

// `moment` gives the episode and step that are showing. `onWrong` gets an objection to overrule.
export function showWhy({ askable, ticket }, moment, onWrong) {
  showing = ticket;
  $("why").hidden = !askable;
  $("why-answer").replaceChildren();
  if (!askable) return;
  const quoted = (text) => text.replace(/[\p{L}\p{N}_]+/gu, (word) => (askable.concepts.includes(word) ? `‘${words(word)}’` : words(word)));
  const group = (label, names) => make("optgroup", { label }, ...names.map((value) => make("option", { value }, words(value))));
  $("why-what").replaceChildren(group("Make this true", askable.concepts), group("Do this now", askable.actions));
  $("why-what").onfocus = moment;
  $("why").onsubmit = attempt(async (event) => {
    event.preventDefault();
    const asked = { ...moment(), what: $("why-what").value };
    $("why-answer").replaceChildren(make("progress", { ariaLabel: "Thinking" }));
    const answer = await request("/api/why", asked).finally(() => $("why-answer").replaceChildren());
    if (ticket !== showing) return;
    $("why-answer").append(make("blockquote", {}, `“${quoted(answer.text)}”`), ...answer.objections.map(({ concept }, number) => make("div", { className: "objection" },
      make("img", { src: address("/api/objection", { ...asked, number, ticket }), alt: "A moment of that plan, and the parts of it that the robot went by" }),
      make("p", { className: "soft" }, `It thinks “${words(concept)}” is true here, because of the parts on the right.`),
      make("button", { type: "button", onclick: () => onWrong({ ...asked, number, ticket }) }, "It is not true here"))));
  });
}
