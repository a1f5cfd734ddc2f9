// The page of whoever runs a study: each participant's link, and how far they have come.

import { $, attempt, make, request } from "./shared.js";

const STAGES = { choose: "making a wish", label: "answering", box: "answering", review: "reviewing", working: "waiting", result: "watching" };

const refresh = attempt(async () => {
  setTimeout(refresh, 3000);
  (await request("/api/participants")).forEach(({ participant, condition, link, stage, answers }, index) => {
    const row = $("people").rows[index] ?? $("people").appendChild(make("tr", {},
      ...[participant, condition, "", "", make("a", { href: link, ariaLabel: `Link of ${participant}` }, "Link")].map((cell) => make("td", {}, cell))));
    [row.cells[2].textContent, row.cells[3].textContent] = [STAGES[stage] ?? stage, answers];
  });
});
refresh();
