// The "why not?" page. Each request names its whole trip, so the server keeps nothing per visitor.

import { $, ARROWS, Transport, address, attempt, make, pixelAt, request } from "./shared.js";
import { MapView } from "./map_view.js";

const [BLUE, ORANGE] = ["#0067a3", "#b34a00"];
const BELIEFS = [
  ["Chance that it leads to the goal", 0.01, (value) => `${Math.round(100 * value)}%`],
  ["If it does: distance from there to the goal", 0.1, metres],
  ["If it does not: distance wasted finding out", 0.1, metres],
];
const view = new MapView($("canvas"));
const transport = new Transport($("play"), $("moment"), () => { forget(); draw(); }, 70);
let [trip, record, asking, answer, plan, detour, floors] = [null, null, null, null, null, null, []];

function metres(value) { return `${value.toFixed(1)} m`; }
const opening = (index) => `opening ${index + 1}`;
const inPlainWords = (text) => text.replace(/Subgoal (\d+)/g, (_, index) => opening(Number(index))).replaceAll("subgoal", "opening");
const moment = () => record.moments.findLast((each) => each.step <= transport.step);
const slowly = (action) => attempt(async (...values) => {
  if (!$("busy").hidden) return;
  $("busy").hidden = false;
  await action(...values).finally(() => { $("busy").hidden = true; });
});

function forget() {
  asking = answer = plan = detour = null;
  for (const id of ["answer", "views", "views-key", "wish-sentence", "wish-key"]) $(id).hidden = true;
}

function placed(element, [row, column]) {
  Object.assign(element.style, { top: `${(100 * (row + 0.5)) / view.height}%`, left: `${(100 * (column + 0.5)) / view.width}%` });
  return element;
}

function draw() {
  view.clear(record ? moment().step : 0);
  if (record) view.line(record.path.slice(0, transport.step + 1), "#6b6b6b", 1.5);
  if (answer) {
    for (const [shown, colour, dashes] of [[plan, BLUE, []], [answer.plans[1], ORANGE, [9, 6]]]) {
      view.line(shown.fallback, colour, 2, [2, 4]);
      view.line(shown.route, colour, 4, dashes);
    }
  }
  if (detour) {
    view.line(detour.routes[0], BLUE, 4);
    view.line(detour.routes[1], ORANGE, 4, [9, 6]);
  }
  view.mark(trip.goal, true);
  view.mark(record ? record.path[transport.step] : trip.start, false);
  const { openings, chosen } = record ? moment() : { openings: [] };
  $("openings").replaceChildren(...openings.map((place, index) => {
    const isChosen = index === (plan ? plan.order[0] : chosen);
    const button = make("button", {
      className: `opening ${isChosen ? "chosen" : ""} ${index === asking?.opening && !isChosen ? "asked" : ""}`,
      ariaLabel: index === chosen ? `It chose ${opening(index)}` : `Why not ${opening(index)}?`,
      onclick: () => ask(index),
    }, index + 1);
    return placed(button, place);
  }));
  if (detour?.queried === openings.length) {
    $("openings").append(placed(make("span", { className: "opening asked" }, openings.length + 1), detour.routes[1].at(-1)));
  }
  $("prompt").hidden = Boolean(answer);
  $("prompt").textContent = openings.length > 1
    ? `It is heading for ${opening(chosen)}. Pause, then choose another number on the map to ask why not that one.`
    : "It has no choice to make here. Move the slider to a moment with several openings.";
}

const ask = slowly(async (index) => {
  transport.pause();
  const { step, chosen } = moment();
  if (index === chosen) throw new Error(`It chose ${opening(index)}. Ask about one that it did not choose.`);
  const [asked, shownStep] = [{ trip, step, opening: index }, transport.step];
  const given = await request("/api/explain", asked);
  if (shownStep !== transport.step || !record) return;
  $("moment").value = step;
  forget();
  [asking, answer, plan] = [asked, given, given.plans[0]];
  $("asked").textContent = `Why not ${opening(index)}?`;
  $("sentence").textContent = `“${inPlainWords(answer.text)}”`;
  $("other-plan").textContent = describe(answer.plans[1], answer.expected_m);
  $("correct").hidden = $("apply").hidden = !answer.can_correct;
  $("views").replaceChildren(...[chosen, index].map((each) => make("div", {}, make("h3", {}, `Toward ${opening(each)}`),
    make("img", { className: "view", alt: `What the robot saw toward ${opening(each)}, and which parts mattered`, src: address("/api/view", { ...asking, opening: each }) }))));
  $("views-top").textContent = answer.has_camera
    ? "Top: what the robot saw all around it, with the opening in the middle."
    : "Top: what it knows of the map around the opening, near and far.";
  showSliders(answer.beliefs);
  showPlan(answer.plans[0], answer.expected_m);
  for (const id of ["answer", "views", "views-key"]) $(id).hidden = false;
  $("asked").focus();
});

function describe({ order }, expected) {
  return `${opening(order[0])}, then ${opening(order[1])} if that is a dead end. It expects ${metres(expected[order[0]])} in all.`;
}

function showPlan(best, expected) {
  plan = best;
  $("plan").textContent = describe(best, expected);
  $("verdict").textContent = `With these numbers it would take ${opening(best.order[0])}.`;
  draw();
}

// One request is in flight at a time; the latest beliefs follow it.
let [wanted, isSupposing] = [null, false];
const suppose = attempt(async (beliefs) => {
  wanted = beliefs;
  if (isSupposing) return;
  isSupposing = true;
  try {
    while (wanted && asking) {
      const [sent, about] = [wanted, asking];
      wanted = null;
      const supposed = await request("/api/suppose", { ...about, beliefs: sent });
      if (about === asking) showPlan(supposed.plan, supposed.expected_m);
    }
  } finally {
    isSupposing = false;
  }
});

function showSliders(initial) {
  const beliefs = structuredClone(initial);
  $("sliders").replaceChildren(...beliefs.map((values, index) => make("details",
    { open: [answer.chosen, asking.opening].includes(index) },
    make("summary", {}, `Opening ${index + 1}`),
    ...BELIEFS.map(([words, step, show], column) => {
      const most = column ? Math.max(20, 2 * answer.beliefs[index][column], answer.after[index][column]) : 1;
      const min = Math.floor(answer.lower[index][column] / step) * step;
      const slider = make("input", { type: "range", min, max: Math.min(most, answer.upper[index][column]), step, ariaLabel: `Opening ${index + 1}: ${words}` });
      const output = make("output", {}, show(values[column]));
      slider.value = values[column];
      slider.oninput = () => {
        output.textContent = show(values[column] = Number(slider.value));
        suppose(beliefs);
      };
      return make("div", { className: "slider" }, make("span", {}, words), slider, output);
    }))));
}

async function travel(next, step) {
  const travelled = await request("/api/trip", next);
  await view.follow(next);
  [trip, record] = [next, travelled];
  const ending = record.arrived ? `It reached the goal after ${metres(record.length_m)}` : `It gave up after ${metres(record.length_m)}`;
  $("length").textContent = trip.corrections.length
    ? `With your correction, ${ending.replace("It", "it")}. Left to itself, it travelled ${metres(record.uncorrected_m)}.` : `${ending}.`;
  $("length").append(...record.notes.map((note) => ` ${note}`));
  $("wishing").hidden = !trip.avoid.length;
  $("saving").hidden = !trip.corrections.length;
  $("saved").textContent = "";
  showPhase();
  transport.load(record.path.length - 1, step);
  transport.playUnlessUnwanted();
  $("play").focus();
}

function showPhase() {
  $("setup").hidden = Boolean(record);
  $("canvas").tabIndex = record ? -1 : 0;
  for (const id of ["playing", "outcome", "key"]) $(id).hidden = !record;
}

async function planTrip({ name, start, goal }) {
  transport.pause();
  await view.open(name);
  [trip, record] = [{ map: name, start, goal, corrections: [] }, null];
  forget();
  showPhase();
  draw();
}

const placing = () => ($("place-start").checked ? "start" : "goal");
$("canvas").onclick = (event) => {
  if (record) return;
  trip[placing()] = pixelAt(event, $("canvas"), view.height, view.width);
  $(placing() === "start" ? "place-goal" : "place-start").checked = true;
  draw();
};
$("canvas").onkeydown = (event) => {
  if (record || !(event.key in ARROWS)) return;
  event.preventDefault();
  const [stride, limits] = [Math.ceil(view.width / 100), [view.height, view.width]];
  trip[placing()] = trip[placing()].map((at, axis) => Math.min(limits[axis] - 1, Math.max(0, at + stride * ARROWS[event.key][axis])));
  draw();
};
$("openings").onpointerover = () => transport.pause();
$("go").onclick = slowly(() => travel({ ...trip, avoid: floors.filter(({ box }) => box.checked).map(({ concept }) => concept) }, 0));
$("teach").onclick = slowly(async () => {
  await request("/api/teach", {});
  sessionStorage.setItem("trip", JSON.stringify({ ...trip, name: trip.map, known: floors.map(({ words }) => words) }));
  location.assign("/static/teach.html");
});
$("why-wish").onclick = slowly(async () => {
  transport.pause();
  const { step } = moment();
  const found = await request("/api/detour", { trip, step });
  $("moment").value = step;
  forget();
  detour = found;
  $("wish-sentence").textContent = `“${found ? inPlainWords(found.text) : "Your wish does not change my way here."}”`;
  $("wish-sentence").hidden = false;
  $("wish-key").hidden = !found;
  draw();
});
$("again").onclick = slowly(async () => { await planTrip({ ...trip, name: trip.map }); $("maps").focus(); });
$("correct").onclick = slowly(() => {
  const kept = trip.corrections.filter(([step]) => step <= asking.step);
  return travel({ ...trip, corrections: [...kept, [asking.step, asking.opening]] }, asking.step);
});
$("save").onclick = slowly(async () => { $("saved").textContent = `Saved in ${(await request("/api/save", trip)).folder}`; });
for (const [id, which] of [["apply", "after"], ["reset", "beliefs"]]) {
  $(id).onclick = () => { showSliders(answer[which]); suppose(answer[which]); };
}
slowly(async () => {
  const maps = await request("/api/maps");
  $("maps").append(...maps.map(({ name }) => make("option", {}, name)));
  $("maps").onchange = attempt(() => planTrip(maps[$("maps").selectedIndex]));
  // Back from a teaching, the trip is as it was left, and what was taught is ticked.
  const left = JSON.parse(sessionStorage.getItem("trip"));
  sessionStorage.removeItem("trip");
  floors = (await request("/api/floors")).map((floor) => (
    { ...floor, box: make("input", { type: "checkbox", checked: floor.wished || Boolean(left && !left.known.includes(floor.words)) }) }));
  $("floors").append(...floors.map(({ box, words }) => make("label", { className: "row" }, box, words)));
  if (left) $("maps").value = left.name;
  await planTrip(left ?? maps[$("maps").selectedIndex]);
})();
