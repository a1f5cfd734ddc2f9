// The teaching page. The server owns the state; this shows its current screen, and replies to it.

import { $, address, make, notify, request } from "./shared.js";
import { showAnotherPreference } from "./another_preference.js";
import { startBox, stopBox } from "./box.js";
import { showClip } from "./clip.js";
import { obstacles, showAnimations, spoken } from "./animations.js";
import { enter, follow, reply, showClosing, undo } from "./screens.js";
import { showWhy } from "./why.js";
import { showPreferenceForm } from "./preference_form.js";

const DOING = { starting: "Getting ready…", thinking: "Thinking…", training: "It is working with what you taught…" };
const VERDICTS = {
  undecided: "It is still unsure about %, and is going on its best guess.",
  wrong_cause: "It learned % from your answers, but that does not seem to lead to what you said it makes possible.",
  not_separable: "It could not find anything in the pictures that tells when % is true.",
  never_met: "Every picture got the same answer about %, so it has nothing to tell apart. Your answers are kept.",
  unanswered: "It needs at least some yes or no answers about %, so it kept nothing.",
  unreliable_teacher: "The answers about % did not seem to match the pictures, so it learned nothing.",
};
let [screen, drawnBox] = [{}, null];

const ownWords = () => (screen.said ? `You said: “${screen.said}”` : "");

function showHistory() {
  const said = (answer) => (Array.isArray(answer) ? "Box drawn" : { true: "Yes", false: "No", null: "Can’t tell" }[answer]);
  const { answers, expected, stage } = screen;
  const kept = new Map([...$("history").children].map((item) => [item.dataset.key, item]));
  $("history").replaceChildren(...answers.toReversed().map(({ number, image, concept, answer, purpose }) => {
    const key = `${number} ${image}`;
    const item = kept.get(key) ?? make("li", {},
      image ? make("img", { src: address("/api/image", { image }), alt: "", loading: "lazy" }) : make("span"),
      make("span", {}, `${spoken(concept)}: `, make("b", {}, said(answer))),
      purpose === "correction" ? "" : make("button", { ariaLabel: `Undo answer ${number + 1}`, onclick: () => undo(number) }, "Undo"));
    item.dataset.key = key;
    return item;
  }));
  $("progress").value = stage === "review" ? 1 : answers.length / Math.max(expected, answers.length + 1);
  $("count").textContent = `${answers.length} so far. It usually needs about ${expected}. The U key undoes the latest.`;
}

async function showQuestion() {
  const { stage, concept, image } = screen;
  if (image) {
    $("picture").src = address("/api/image", { image });
  }
  await Promise.all([image && $("picture").decode(), showClip(screen)]);
  stopBox();
  for (const kind of ["label", "box", "review"]) $(`${kind}-buttons`).hidden = kind !== stage;
  $("stage").hidden = stage === "review";
  $("stage").classList.toggle("drawing", stage === "box");
  $("stage").tabIndex = stage === "box" ? 0 : -1;
  $("question").textContent = {
    label: () => `Is ${spoken(concept)} true in this picture?`,
    box: () => (screen.is_sheet
      ? `Draw a box on one picture that shows ${spoken(concept)}, if any does.`
      : `Draw a small box around the part that shows ${spoken(concept)}.`),
    review: () => "That was the last question.",
  }[stage]();
  $("is-check").hidden = !screen.is_check;
  $("is-of-the-agent").hidden = !screen.is_of_the_agent;
  $("cancel").hidden = !screen.is_correcting;
  $("rewish").hidden = !screen.can_change_preference || screen.is_correcting;
  $("said-asking").textContent = ownWords();
  showHistory();
  enter("asking");
  if (stage === "box") {
    $("use-box").disabled = true;
    $("no-box").textContent = screen.is_sheet ? "None of them" : "Can’t tell";
    drawnBox = startBox(screen, () => { $("use-box").disabled = false; });
    $("stage").focus();
  } else if (!document.activeElement.checkVisibility() || document.activeElement === document.body) {
    $("question").focus();
  }
}

// "That was wrong" may mean the behaviour or the belief, so the page asks what is true.
function checkMoment(moment, believed, picture) {
  $("check").textContent = `Is ${spoken(moment.concept)} true in this picture?`;
  Object.assign($("checked"), { width: picture.width, height: picture.height }).getContext("2d").drawImage(picture, 0, 0);
  $("checking").returnValue = "";
  const { ticket } = screen;
  $("checking").onclose = () => {
    const said = $("checking").returnValue;
    if (said === String(!believed)) reply("/api/wrong", { ...moment, ticket });
    else if (said) notify("It thinks so too, so there is nothing to correct in this picture.");
  };
  $("checking").showModal();
}

function showResult() {
  const { result, animations } = screen;
  const share = (value) => `${Math.round(100 * value)}%`;
  const concepts = Object.entries(result.concepts);
  const findings = concepts.filter(([, about]) => about.source === "taught" && about.verdict in VERDICTS)
    .map(([name, about]) => VERDICTS[about.verdict].replace("%", () => spoken(name)));
  findings.unshift(...concepts.filter(([, about]) => about.rule && !result.failure)
    .map(([name, about]) => `It takes ${spoken(name)} to be true when ${about.rule}.`));
  $("rule").hidden = !result.pictures.includes("rule.png");
  if (!$("rule").hidden) $("rule-picture").src = address("/api/rule", { ticket: screen.ticket });
  let moment = null;
  if (animations?.after) {
    const job = result.goal_achieved === null ? "" : `It finishes its job in ${share(result.goal_achieved)} of the examples. `;
    const before = result.baseline ? `, against ${share(result.baseline.preference_aligned)} before` : "";
    findings.push(job + (result.preference_aligned === null
      ? "Only you can say whether it follows your wish, so there is no score for that."
      : `It follows your wish in ${share(result.preference_aligned)}${before}.`));
    for (const [name, { accuracy, judged_by: judge }] of Object.entries(result.on_policy ?? {})) {
      if (judge === "audit") findings.push(`Going by your answers, it is right about ${spoken(name)} in about ${share(accuracy)} of its own moments.`);
    }
    findings.push(...obstacles(result, "your wish"));
    const learned = Object.keys(animations.after[0].believed).filter((name) => result.concepts[name].source !== "known");
    moment = showAnimations($("comparison"), animations, learned, checkMoment);
  }
  showWhy(screen, moment, (objection) => reply("/api/overrule", objection));
  showAnotherPreference(screen);
  notify(screen.notice);
  $("retract").hidden = !screen.corrections;
  $("to-wish").hidden = !screen.can_change_preference;
  $("to-answers").hidden = !(result.label_queries + result.patch_queries);
  $("said-showing").textContent = ownWords();
  $("comparison").hidden = !moment;
  $("headline").textContent = result.failure ? "It could not learn that" : `What it learned: ${spoken(result.preference ?? result.concept)}`;
  $("findings").replaceChildren(...findings.map((text) => make("p", {}, text)));
  enter("showing");
}

async function show(next) {
  if (next.ticket !== screen.ticket) $("checking").close(""); // another tab has moved on
  const { stage, doing } = screen = next;
  if (stage === "working") {
    // Between two questions the picture stays, so that the page does not flash.
    if (doing === "thinking" && !$("asking").hidden) {
      $("progress").removeAttribute("value");
      $("count").textContent = DOING.thinking;
      return;
    }
    $("doing").textContent = DOING[doing];
    enter("waiting");
  } else if (stage === "choose") {
    showAnimations($("preview"), screen.animations);
    showPreferenceForm(screen);
    enter("choosing");
  } else if (stage === "result") {
    showResult();
  } else if (stage === "finished" || stage === "error") {
    // Under `presca serve`, this page is opened from the robot's own.
    if (!location.pathname.endsWith("/") && !screen.message) location.assign("./");
    showClosing(screen);
  } else {
    await showQuestion();
  }
}

$("yes").onclick = () => reply("/api/label", { answer: true });
$("no").onclick = () => reply("/api/label", { answer: false });
$("unsure").onclick = () => reply("/api/label", { answer: null });
$("use-box").onclick = () => reply("/api/box", { box: drawnBox() });
$("no-box").onclick = () => reply("/api/box", { box: null });
$("train").onclick = () => reply("/api/train");
$("retract").onclick = () => reply("/api/retract");
for (const [id, to] of [["rewish", "wish"], ["to-wish", "wish"], ["cancel", "answers"], ["to-answers", "answers"]]) {
  $(id).onclick = () => reply("/api/back", { to });
}
$("finish").onclick = () => reply("/api/finish");
document.onkeydown = (event) => {
  if ($("asking").hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (key === "u") $("history").querySelector("button")?.click();
  if (screen.stage === "label") $({ y: "yes", n: "no", c: "unsure", s: "unsure" }[key])?.click();
};
follow(show);
request("/api/legend").then((captions) => {
  $("legend").hidden = !captions.length;
  $("sprites").append(...captions.map((caption) => make("li", {}, make("img", { src: address("/api/sprite", { caption }), alt: "" }), caption)));
});
