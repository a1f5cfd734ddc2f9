// The "why not?" page of a robot that is driving. It asks for the robot's state once a second.

import { $, address, attempt, make, request } from "./shared.js";

const buttons = new Map();
let pictures = 0;

const act = (path, body) => attempt(async () => {
  const { text, can_correct: canCorrect } = await request(path, body);
  $("sentence").textContent = text.replaceAll("Subgoal", "opening").replaceAll("subgoal", "opening");
  $("sentence").hidden = false;
  $("correct").hidden = !canCorrect;
});

// A button lasts as long as its opening, and so keeps the keyboard's focus.
function list(openings) {
  for (const [id, button] of buttons) {
    if (!openings.some((each) => each.id === id) && buttons.delete(id)) button.remove();
  }
  for (const { id, chance, chosen } of openings) {
    if (!buttons.has(id)) buttons.set(id, $("choices").appendChild(make("button", { onclick: act("/api/why_not", { id }) })));
    const words = chosen ? `It chose opening ${id}` : `Why not opening ${id}?`;
    Object.assign(buttons.get(id), { textContent: `${words} (${Math.round(100 * chance)}%)`, disabled: chosen });
  }
}

async function refresh() {
  try {
    const { reason, openings } = await request("/api/live");
    if ($("status").textContent !== reason) $("status").textContent = reason;
    list(openings);
    if ($("picture").complete) $("picture").src = address("/api/picture", { id: pictures++ });
  } catch {
    $("status").textContent = "The robot does not answer.";
  }
  setTimeout(refresh, 1000);
}

$("why").onclick = act("/api/why_not", {});
$("correct").onclick = act("/api/correct", {});
$("stop").onclick = act("/api/stop", {});
refresh();
