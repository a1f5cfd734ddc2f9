// A person says a wish, checks how it was read, and says what each new concept makes possible.

import { $, address, attempt, make, request } from "./shared.js";
import { spoken } from "./animations.js";

const FORMS = {
  "avoid": ["Never let this be true", null],
  "visit": ["Make this true at some point", null],
  "visit before": ["Make this true before something else", "before this is true:"],
  "avoid until": ["Don’t let this be true until…", "until this is true:"],
  "avoid while": ["Don’t let this be true while…", "while this is true:"],
  "avoid unless": ["Don’t let this be true unless…", "unless this is true:"],
  "avoid after": ["Don’t let this be true after…", "after this has been true:"],
  "always": ["Keep this true all the time", null],
};
const canonical = (text) => text.normalize("NFC").trim().toLowerCase().replaceAll("i\u0307", "i").replace(/[\s_-]+/g, "_");

export function showPreferenceForm(screen) {
  const [clauses, links] = [[], new Map()];
  let [said, offered, insisted] = ["", [], null];
  const named = () => screen.unlinked ?? clauses.flatMap((clause) => clause.names()).map(canonical);
  const fresh = () => [...new Set(named())].filter((name) => name && !screen.stored.includes(name));

  function nameField(properties) {
    const field = make("input", { type: "text", maxLength: 60, autocomplete: "off", oninput: showLinks, ...properties });
    field.setAttribute("list", "stored");
    return field;
  }

  // A clause that the boxes cannot hold, such as one with a number, is kept as it was read.
  function addWhole({ text, words, concepts }) {
    const clause = { names: () => concepts, text: () => text };
    const remove = () => { clauses.splice(clauses.indexOf(clause), 1); row.remove(); showLinks(); };
    const row = make("div", { className: "row" }, make("span", {}, words), make("button", { type: "button", onclick: remove }, "Remove"));
    clauses.push(clause);
    $("clauses").append(row);
  }

  function addClause({ verb, subject, link, other, is_hard: isHard = true } = {}) {
    const form = make("select", { ariaLabel: "Kind of wish" },
      ...Object.entries(FORMS).slice(0, screen.only_avoids ? 1 : undefined).map(([value, [words]]) => make("option", { value }, words)));
    const first = nameField({ ariaLabel: "What, in a few words", placeholder: "e.g. on the green floor", required: !clauses.length });
    const [second, joint] = [nameField({}), make("span")];
    const rest = make("label", { className: "row", hidden: true }, joint, second);
    const soft = make("input", { type: "checkbox", checked: !isHard });
    form.onchange = () => {
      joint.textContent = FORMS[form.value][1];
      rest.hidden = !joint.textContent;
      showLinks();
    };
    const names = () => (rest.hidden ? [first.value] : [first.value, second.value]);
    const text = () => form.value.split(" ").map((word, index) => `${word} ${canonical(names()[index])}`).join(" ")
      + (soft.checked ? " if possible" : "");
    clauses.push({ names, text });
    $("clauses").append(make("div", { className: "row" }, form, first), rest,
      make("label", {}, soft, " Only if possible: reaching the goal comes first"));
    if (verb) {
      form.value = [verb, link].filter(Boolean).join(" ");
      [first.value, second.value] = [subject, other ?? ""].map((name) => name.replaceAll("_", " "));
      form.onchange();
    }
    return first;
  }

  function linkFields(name) {
    const effect = make("select", {}, make("option", { value: "" }, "I don’t know"),
      ...screen.effects.filter((other) => other !== name).map((value) => make("option", { value }, value.replaceAll("_", " "))));
    const only = make("input", { type: "checkbox" });
    const element = make("fieldset", {}, make("legend", {}, `${spoken(name)} is new to the robot`),
      make("label", { className: "row" }, "What does it make possible?", effect),
      make("label", {}, only, " That can’t happen any other way"));
    return { element, read: () => ({ cause: name, effect: effect.value, is_only_way: only.checked }) };
  }

  function showLinks() {
    if (!screen.asks_links) return;
    for (const name of fresh()) if (!links.has(name)) links.set(name, linkFields(name));
    $("links").replaceChildren(...fresh().map((name) => links.get(name).element));
  }

  function fill(given) {
    clauses.length = 0;
    $("clauses").replaceChildren();
    offered = given.flatMap(({ subject, other, concepts }) => concepts ?? [subject, other]);
    if (!screen.prefer) for (const clause of given.length ? given : [{}]) (clause.text ? addWhole : addClause)(clause);
    $("form-title").textContent = given.length ? "Is that right? If not, change it here." : "Or put it together here";
    showLinks();
  }

  function showReading(reading) {
    const { restatement, question, about, matched, is_beyond: isBeyond } = reading;
    const answers = about ? [["avoid", "Avoid it"], ["visit", "Make it true"]].slice(0, screen.only_avoids ? 1 : 2) : [];
    $("say").value = said = reading.said;
    $("reading").replaceChildren(
      make("blockquote", {}, isBeyond ? "This robot can only keep off things. Try something like “Stay off the carpet”." : question ?? `I take that to mean: ${restatement}`),
      make("div", { className: "row" }, ...answers.map(([verb, words]) => make("button", { type: "button", onclick: () => fill([{ verb, subject: about }]) }, words))),
      ...(isBeyond ? [] : matched).map((concept) => make("figure", {},
        make("img", { src: address("/api/examples", { concept, version: screen.version }), alt: "", onerror: ({ target }) => target.parentNode.remove() }),
        make("figcaption", { className: "soft" }, `Pictures in which ${spoken(concept)} is true`))));
    fill(isBeyond ? [] : reading.clauses);
  }

  const read = (say) => request("/api/interpret", { say });
  const readOwnWords = attempt(async () => {
    const reading = await read($("say").value);
    if (reading.said === $("say").value) showReading(reading);
  });

  const words = screen.stored.map((name) => name.replaceAll("_", " "));
  $("stored").replaceChildren(...words.map((value) => make("option", { value })));
  $("stored-hint").textContent = screen.prefer ? "" : "Name something that you can see in a single picture. "
    + (words.length ? `It already knows: ${words.join(", ")}.` : "");
  $("given").hidden = !screen.prefer;
  $("given").textContent = `The wish is: ${spoken(screen.prefer)}`;
  $("add").hidden = Boolean(screen.prefer);
  $("add").onclick = () => addClause().focus();
  $("saying").hidden = $("form-title").hidden = Boolean(screen.prefer);
  $("reading").replaceChildren();
  fill([]);
  $("say").value = screen.said;
  if (screen.said && !screen.prefer) readOwnWords();
  $("saying").onsubmit = (event) => { event.preventDefault(); readOwnWords(); };
  // Words that have not been read yet are read first, even where the form is still empty.
  $("wish").querySelector("button.main").onclick = (event) => {
    if (screen.prefer || !$("say").value.trim() || $("say").value === said) return;
    event.preventDefault();
    readOwnWords();
  };
  $("wish").onsubmit = attempt(async (event) => {
    event.preventDefault();
    // A whole wish typed as a name would be avoided, which turns it round.
    for (const name of clauses.flatMap((clause) => clause.names()).filter((each) => !offered.includes(canonical(each)))) {
      const reading = await read(name);
      if (!reading.is_an_order || name === insisted) continue;
      if (reading.prefer || name.trim().split(/\s+/).length > 2) return showReading(reading);
      insisted = name;
      throw new Error(`This box takes the name of something in a picture. If “${name}” is such a name, press “Start teaching” again.`);
    }
    return request("/api/choose", {
      said,
      prefer: clauses.filter((clause) => clause.names()[0].trim()).map((clause) => clause.text()).join(" and "),
      links: screen.asks_links ? fresh().map((name) => links.get(name).read()).filter((link) => link.effect) : [],
    });
  });
}
