// The page for photographs. The server owns the state; this shows its screen, and replies to it.

import { $, address, attempt, make, notify, request } from "./shared.js";
import { drawBox, startBox, stopBox } from "./box.js";
import { spoken } from "./animations.js";
import { believedShare, pickPoints, shownPosition, showFrame } from "./photo_stage.js";
import { enter, follow, isSettled, reply, showClosing, undo } from "./screens.js";

const DOING = { starting: "Looking at the first pictures…", thinking: "Thinking…", training: "Saving, and making it quick. This takes about a minute…" };
const KEYS = "With the keyboard, focus the picture, move with the arrow keys and press Enter.";
const ZONE_STEPS = 40;
const percent = (share) => `${Math.round(100 * share)}%`;
let [screen, asked, zone, keeping] = [{}, null, null, Promise.resolve()];

const correct = attempt(async (place) => {
  if (!isSettled()) return;
  if (!$("tint").checked) throw new Error("Turn on “Show what it believes” to correct it.");
  await request("/api/correct", { position: shownPosition(), place, label: !believedShare([...place, ...place]) });
});

// The zone and the picture are kept on the server as they change, so that a reload shows them.
const review = () => ({ zone, zone_share: $("share").value / 100, position: shownPosition() });
const keepReview = attempt(async () => {
  if (screen.stage === "review") await (keeping = keeping.catch(() => {}).then(() => request("/api/review", review())));
});

function showHistory() {
  const { answers, concept, expected, stage, stored_answers: stored } = screen;
  const said = ({ kind, answer, purpose }) => {
    if (kind === "box") return answer ? "An example" : "None shown";
    return { true: "Yes", false: "No", null: "Not sure" }[answer] + (purpose === "correction" ? " (correction)" : "");
  };
  const kept = new Map([...$("history").children].map((item) => [item.value, item]));
  $("history").replaceChildren(...answers.toReversed().map(({ number, ...entry }) => kept.get(number) ?? make("li", { value: number },
    make("img", { src: address("/api/thumbnail", { number, concept }), alt: "", loading: "lazy" }),
    make("b", {}, said(entry)),
    make("button", { ariaLabel: `Undo answer ${number + 1}`, onclick: () => undo(number) }, "Undo"))));
  const count = answers.filter(({ purpose }) => purpose !== "correction").length;
  $("progress").value = stage === "review" ? 1 : count / Math.max(expected, count + 1);
  $("count").textContent = (stored ? `${stored + count} so far, ${stored} of them from an earlier try. It usually asks ${expected} new ones.`
    : `${count} so far. It usually asks ${expected}.`) + " The U key undoes the latest.";
}

function showZone() {
  const [covered, needed] = [believedShare(zone), $("share").value / 100];
  $("percent").textContent = percent(needed);
  $("covered").textContent = `Here it covers ${percent(covered)} of the zone, which ${covered >= needed ? "counts" : "does not count"} as ${spoken(screen.concept)}.`;
}

function chooseTool() {
  const { stage } = screen;
  const isZoning = stage === "review" && $("zoning").checked;
  stopBox();
  $("stage").classList.toggle("drawing", isZoning);
  $("belief").hidden = stage === "box" || screen.is_audit || !$("tint").checked;
  pickPoints(stage === "box" ? (place) => reply("/api/example", { place }) : isZoning || screen.is_audit ? null : correct);
  if (isZoning) {
    const drawn = startBox({ height: ZONE_STEPS, width: ZONE_STEPS }, () => {
      zone = drawn().map((side) => side / ZONE_STEPS);
      showZone();
    }, zone.map((side, index) => (index < 2 ? Math.floor : Math.ceil)(side * ZONE_STEPS + (index < 2 ? 1e-3 : -1e-3))));
  }
  if (stage === "review") drawBox(zone, 1, 1);
  $("hint").textContent = isZoning ? "Drag over the picture. Or move the zone with the arrow keys, and hold Shift to resize it."
    : stage === "box" ? KEYS : screen.is_audit ? "The tint is hidden during a check."
    : `${stage === "review" && !screen.can_ask_more ? "It has no more questions. " : ""}The tint shows what it believes so far. Click on a mistake to correct it. ${KEYS}`;
}

const turnTo = (concept) => reply("/api/concept", { concept });

async function showQuestion() {
  const { stage, ticket, concept, first_concept: first } = screen;
  const [name, isNew] = [spoken(concept), `${concept} ${ticket}` !== asked];
  await showFrame(isNew ? screen.position : shownPosition(), screen.place);
  if (!asked?.startsWith(`${concept} `)) $("history").replaceChildren();
  asked = `${concept} ${ticket}`;
  if (stage === "review" && isNew) [zone, $("share").value] = [screen.zone, 100 * screen.zone_share];
  for (const kind of ["label", "box", "review"]) $(`${kind}-buttons`).hidden = kind !== stage;
  $("question").textContent = (screen.is_audit ? "A check: " : "") + {
    label: `Is the point in the ring ${name}?`,
    box: `Click on ${screen.has_example ? "another" : "an"} example of ${name}.`,
    review: `Look it over. The yellow zone is where ${name} counts for the robot.`,
  }[stage];
  $("unfamiliar").hidden = !screen.unfamiliar;
  $("unfamiliar").textContent = `${screen.unfamiliar} of these pictures are unlike those that it was taught on, so it shows them first. Its earlier answers are kept.`;
  $("enough").hidden = stage !== "label" || screen.is_audit;
  $("stop").hidden = stage === "review" || !screen.has_example;
  $("more").hidden = !screen.can_ask_more;
  Object.assign($("to-first"), { hidden: !first || first === concept, textContent: first && `Back to ${spoken(first)}`, onclick: () => turnTo(first) });
  chooseTool();
  if (stage === "review") showZone();
  showHistory();
  enter("asking");
  if (!document.activeElement.checkVisibility() || document.activeElement === document.body) $("question").focus();
}

function showResult({ result, ticket, notice, others, first_concept: first, max_questions: limit }) {
  const name = spoken(result.concept);
  const findings = result.failure ? ["It needs an example, and some yes or no answers, so it kept nothing."] : [
    result.audit.questions ? `It passed ${result.audit.questions - result.audit.errors} of its last ${result.audit.questions} checks, some of them picked for being hard.` : "It was not checked.",
    result.doubt ? `It cannot say how good it is: ${result.doubt}.` : `On new pictures, it expects its tint and the real thing to overlap by about ${percent(result.expected_iou)}.`,
    ...result.advice ? [result.advice] : [],
    ...result.agreement?.agrees ? ["It has a quick network, which keeps up with a camera."] : [],
    result.verdict === "learned" ? "It is stored, ready for a robot to use." : "It is stored as a best guess. A robot will not use it until more answers settle it.",
  ];
  $("headline").textContent = result.failure ? `It could not learn ${name}` : result.verdict === "learned" ? `It learned ${name}` : `It is still unsure about ${name}`;
  $("findings").replaceChildren(...[...findings, ...result.skipped.map((cause) => `Skipped: ${cause}.`)].map((text) => make("p", {}, text)));
  $("region").hidden = $("rezone").hidden = Boolean(result.failure);
  if (!result.failure) $("region").src = address("/api/rule", { ticket });
  $("answer-more").hidden = Boolean(limit) && result.label_queries + result.patch_queries >= limit;
  $("another").hidden = !first;
  $("others").replaceChildren(...[first, ...others].filter((other) => first && other !== result.concept)
    .map((other) => make("button", { type: "button", onclick: () => turnTo(other) }, `Back to ${spoken(other)}`)));
  [asked, $("name").value] = [null, ""];
  notify(notice);
  enter("showing");
}

async function show(next) {
  const { stage, doing } = next;
  if (stage === "working" && doing === "thinking" && !$("asking").hidden) {
    $("progress").removeAttribute("value"); // the picture stays, so that the page does not flash
  } else if (stage === "working") {
    $("doing").textContent = DOING[doing];
    enter("waiting");
  } else if (stage === "result") {
    showResult(next);
  } else if (stage === "finished" || stage === "error") {
    showClosing(next);
  } else {
    screen = next;
    await showQuestion();
  }
}

const browse = (by) => attempt(async () => {
  await showFrame((shownPosition() + by + screen.frames) % screen.frames);
  showZone();
  await keepReview();
});
$("previous").onclick = browse(-1);
$("next").onclick = browse(1);
$("yes").onclick = () => reply("/api/label", { answer: true });
$("no").onclick = () => reply("/api/label", { answer: false });
$("unsure").onclick = () => reply("/api/label", { answer: null });
$("none").onclick = () => reply("/api/example", { place: null });
$("enough").onclick = () => reply("/api/pace", { pace: "hurry" });
$("stop").onclick = () => reply("/api/pace", { pace: "stop" });
$("more").onclick = $("answer-more").onclick = () => reply("/api/pace", { pace: "more" });
$("rezone").onclick = () => reply("/api/back", { to: "answers" });
$("another").onsubmit = (event) => { event.preventDefault(); turnTo($("name").value); };
$("save").onclick = () => reply("/api/save", review());
$("finish").onclick = () => reply("/api/finish");
$("share").oninput = showZone;
$("share").onchange = $("stage").onlostpointercapture = $("stage").onkeyup = keepReview;
$("tint").onchange = $("correcting").onchange = $("zoning").onchange = chooseTool;
document.onkeydown = (event) => {
  if ($("asking").hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "u") $("history").querySelector("button")?.click();
  $({ t: "tint", ...{ label: { y: "yes", n: "no", s: "unsure" }, box: { s: "none" } }[screen.stage] }[key])?.click();
};
follow(show);
