// The page of whoever runs a study: each participant's link, and how far they have come.

import { $, attempt, make, request } from "./shared.js";

const STAGES = { choose: "making a wish", label: "answering", box: "answering", review: "reviewing", working: "waiting", result: "watching" };

const refresh = attempt(async () => {
  setTimeout(refresh, 3000);
  const people = await request("/api/participants");
  const list = JSON.stringify(people.map(({ condition, link }) => [condition, link]));
  if (list !== $("people").dataset.list) $("people").replaceChildren(); // it was edited before a restart
  $("people").dataset.list = list;
  people.forEach(({ participant, condition, link, stage, answers }, index) => {
    const row = $("people").rows[index] ?? $("people").appendChild(make("tr", {},
      ...[participant, condition, "", "", make("a", { href: link, ariaLabel: `Link of ${participant}` }, "Link")].map((cell) => make("td", {}, cell))));
    [row.cells[2].textContent, row.cells[3].textContent] = [STAGES[stage] ?? stage, answers];
  });
});
refresh();
