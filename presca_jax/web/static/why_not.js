// The "why not?" page. Each request names its whole trip, so it can be sent again after a restart.

import { $, ARROWS, Transport, address, attempt, make, notify, pixelAt, request, withProgress } from "./shared.js";
import { drawChanges, metres, showChanges } from "./changes.js";
import { recall, remember, showFloors, preference } from "./choices.js";
import { pictureAddress, requestOnce, requestPatiently } from "./connection.js";
import { MapView, loadMap, loadSeen } from "./map_view.js";
import { showOpenings } from "./openings.js";
import { uploadMap } from "./upload.js";
import { startZoom } from "./zoom.js";

const [BLUE, ORANGE] = ["#0067a3", "#b34a00"];
const BELIEFS = [
  ["Chance that it leads to the goal", 0.01, (value) => `${Math.round(100 * value)}%`],
  ["If it does: distance from there to the goal", 0.1, metres],
  ["If it does not: distance wasted finding out", 0.1, metres],
];
const view = new MapView($("canvas"));
const transport = new Transport($("play"), $("moment"), () => { forget(); draw(); zoom.follow(); }, 70);
const here = () => (record ? record.path[transport.step] : trip.start);
const zoom = startZoom(view, () => [here()[0] / view.height, here()[1] / view.width], draw);
let [trip, record, asking, answer, plan, yourPlan, detour] = Array(7).fill(null);
const maps = [];
// Counts the changes of map, so that a reply about an earlier one is dropped.
let turn = 0;

const opening = (index) => `opening ${index + 1}`;
const inPlainWords = (text) => text.replace(/Subgoal (\d+)/g, (_, index) => opening(Number(index))).replaceAll("subgoal", "opening");
const moment = () => record.moments.findLast((each) => each.step <= transport.step);
const slowly = (doing, action) => attempt(async (...values) => {
  if (!$("busy").hidden) return;
  const mine = turn;
  [$("busy").hidden, $("doing").textContent] = [false, doing];
  await action(...values).finally(() => { if (mine === turn) rest(); });
});
const rememberChoices = (more) => remember(trip, record ? transport.step : null, more);

function rest() { [$("busy").hidden, $("doing").textContent] = [true, ""]; }

function forget() {
  asking = answer = plan = detour = null;
  for (const id of ["answer", "views", "views-key", "wish-sentence", "wish-key"]) $(id).hidden = true;
}

function draw() {
  view.clear(record ? moment().step : 0);
  if (record && !answer && !detour) drawChanges(view, record);
  if (record) view.line(record.path.slice(0, transport.step + 1), "#5a5a5a", 2);
  if (answer) {
    for (const [shown, colour, dashes] of [[plan, BLUE, []], [yourPlan, ORANGE, [9, 6]]]) {
      view.line(shown.fallback, colour, 2, [2, 4]);
      view.line(shown.route, colour, 4, dashes);
    }
  }
  if (detour) {
    view.line(detour.routes[0], BLUE, 4);
    view.line(detour.routes[1], ORANGE, 4, [9, 6]);
  }
  view.mark(trip.goal, true);
  view.mark(here(), false);
  const { openings, chosen, has_way: hasWay } = record ? moment() : { openings: [] };
  const beyond = detour?.queried === openings.length ? [detour.routes[1].at(-1)] : [];
  showOpenings(view, [...openings, ...beyond], { chosen, taken: plan ? plan.order[0] : chosen, asked: asking?.opening ?? detour?.queried, robot: here(), ask });
  if ($("busy").hidden || record) rememberChoices();
  $("prompt").hidden = Boolean(answer);
  $("prompt").textContent = openings.length > 1
    ? `It is heading for ${opening(chosen)}. Pause, then choose another number on the map to ask why not that one.`
    : hasWay === false ? "It has no way to the goal from here."
    : "It has no choice to make here. Move the slider to a moment with several openings.";
}

const ask = slowly("Working out its answer. The first one takes longest.", async (index) => {
  transport.pause();
  const { step, chosen } = moment();
  if (index === chosen) throw new Error(`It chose ${opening(index)}. Ask about one that it did not choose.`);
  if (index >= moment().openings.length) throw new Error("Your wish rules that opening out.");
  const [asked, shownStep] = [{ trip, step, opening: index }, transport.step];
  const given = await requestPatiently("/api/explain", asked);
  if (shownStep !== transport.step || asked.trip !== trip) return;
  $("moment").value = step;
  forget();
  [asking, answer, plan] = [asked, given, given.plans[0]];
  $("asked").textContent = `Why not ${opening(index)}?`;
  $("sentence").textContent = `“${inPlainWords(answer.text)}”`;
  $("correct").hidden = $("apply").hidden = !answer.can_correct;
  $("views").replaceChildren(...[chosen, index].map((each) => make("div", {}, make("h3", {}, `Toward ${opening(each)}`),
    make("img", { className: "view", alt: `What the robot saw toward ${opening(each)}, and which parts mattered`, src: pictureAddress("/api/view", { ...asking, opening: each }) }))));
  withProgress(Promise.allSettled([...$("views").querySelectorAll("img")].map((image) => image.decode())));
  $("views-top").textContent = answer.has_camera
    ? "Top: what the robot saw all around it, with the opening in the middle."
    : "Top: what it knows of the map around the opening, near and far.";
  showSliders(answer.beliefs);
  showPlans(...answer.plans, answer.expected_m);
  for (const id of ["answer", "views", "views-key"]) $(id).hidden = false;
  $("asked").focus();
});

function describe({ order }, expected) {
  return `${opening(order[0])}, then ${opening(order[1])} if that is a dead end. It expects ${metres(expected[order[0]])} in all.`;
}

function showPlans(best, yours, expected) {
  [plan, yourPlan] = [best, yours];
  $("other-plan").textContent = describe(yours, expected);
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
      const supposed = await requestPatiently("/api/suppose", { ...about, beliefs: sent });
      if (about === asking) showPlans(supposed.plan, supposed.your_plan, supposed.expected_m);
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

async function travel(next, step, { plays = true } = {}) {
  const mine = turn;
  const asker = setInterval(async () => {
    const driven = await request(address("/api/driven", next)).catch(() => undefined);
    if (mine !== turn || !isTravelling || driven === undefined) return;
    $("doing").textContent = driven ? `The robot has driven ${driven.toFixed(0)} m so far.` : "Preparing the robot for a map of this size. That is done once, and can take half a minute.";
  }, 1500);
  let isTravelling = true;
  const travelled = await requestPatiently("/api/trip", next).finally(() => { clearInterval(asker); isTravelling = false; });
  const firstSeen = await loadSeen(next);
  if (mine !== turn) return;
  view.show(view.cells, firstSeen);
  [trip, record] = [next, travelled];
  showChanges(record, (at) => transport.load(record.path.length - 1, at), withdraw);
  $("wishing").hidden = !trip.avoid.length;
  $("saving").hidden = !trip.corrections.length;
  $("saved").textContent = "";
  showPhase();
  transport.load(record.path.length - 1, Math.min(step, record.path.length - 1));
  if (plays) transport.playUnlessUnwanted();
  $("play").focus();
}

const withdraw = slowly("Driving the trip again without that correction.", async (number) => {
  const { corrections, lapsed } = await requestPatiently("/api/withdraw", { trip, number });
  await travel({ ...trip, corrections }, trip.corrections[number][0], { plays: false });
  if (lapsed) notify(`${lapsed} later correction${lapsed > 1 ? "s" : ""} no longer applied: on this trip it never passes those openings by.`);
});

function showPhase() {
  $("setup").hidden = Boolean(record);
  $("canvas").tabIndex = record ? -1 : 0;
  for (const id of ["playing", "outcome", "key"]) $(id).hidden = !record;
}

async function planTrip({ name, start, goal }) {
  const mine = ++turn;
  transport.pause();
  $("busy").hidden = false;
  const cells = await loadMap(name).finally(() => { if (mine === turn) rest(); });
  if (mine !== turn) return;
  view.show(cells);
  [trip, record] = [{ map: name, start, goal, corrections: [] }, null];
  $("maps").value = name;
  forget();
  showPhase();
  zoom.reset();
}

function offer(map) {
  maps.push(map);
  $("maps").append(make("option", { value: map.name }, map.name));
  return map;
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
$("openings").onpointerover = $("opening-list").onpointerover = () => transport.pause();
new ResizeObserver(() => trip && draw()).observe($("canvas"));
$("floors").onchange = () => trip && rememberChoices();
$("go").onclick = slowly("The robot is setting off.", () => travel({ ...trip, ...preference() }, 0));
$("teach").onclick = slowly("Opening the teaching page.", async () => {
  await requestPatiently("/api/teach", {});
  await rememberChoices({ is_teaching: true });
  trip = null;
  location.assign("teach");
});
$("upload").onsubmit = (event) => {
  event.preventDefault();
  slowly("Reading your map.", async () => planTrip(offer(await uploadMap())))();
};
$("why-wish").onclick = slowly("Deciding again without your wish.", async () => {
  transport.pause();
  const { step } = moment();
  const found = await requestPatiently("/api/detour", { trip, step });
  $("moment").value = step;
  forget();
  detour = found;
  $("wish-sentence").textContent = `“${found ? inPlainWords(found.text) : "Your wish does not change my way here."}”`;
  $("wish-sentence").hidden = false;
  $("wish-key").hidden = !found;
  draw();
});
$("again").onclick = attempt(async () => { await planTrip({ ...trip, name: trip.map }); $("maps").focus(); });
$("correct").onclick = slowly("Driving the trip your way.", async () => {
  const kept = trip.corrections.filter(([step]) => step <= asking.step);
  const dropped = trip.corrections.length - kept.length;
  if (dropped && !confirm("The trip will go another way from here, so your later corrections will be dropped.")) return;
  await travel({ ...trip, corrections: [...kept, [asking.step, asking.opening]] }, asking.step);
});
$("save").onclick = slowly("Teaching its network your corrections.", async () => { $("saved").textContent = `Saved in ${(await requestOnce("/api/save", trip)).folder}`; });
for (const [id, which] of [["apply", "after"], ["reset", "beliefs"]]) {
  $(id).onclick = () => { showSliders(answer[which]); suppose(answer[which]); };
}
$("maps").onchange = attempt(() => planTrip(maps[$("maps").selectedIndex]));
attempt(async () => {
  // After a reload, a restart or a teaching, the page is as it was left.
  const left = await recall();
  await showFloors(left);
  (await requestPatiently("/api/maps")).forEach(offer);
  const isStillThere = maps.some(({ name }) => name === left?.trip.map);
  await planTrip(isStillThere ? { ...left.trip, name: left.trip.map } : maps[0]);
  if (isStillThere && left.step !== null) {
    remember(left.trip, left.step);
    await slowly("Bringing your trip back.", () => travel(left.trip, left.step, { plays: false }))();
  }
})();
