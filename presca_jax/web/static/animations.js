// Plays the robot's episodes, one animation or two side by side.

import { Transport, address, loadImage, make, notify } from "./shared.js";

export const spoken = (name) => `“${name.replaceAll("_", " ")}”`;
const examples = (episodes) => episodes.slice(0, 10).map((episode) => episode + 1).join(", ") + (episodes.length > 10 ? ", …" : "");

// Sentences on the examples in which no behaviour could follow the wish.
export function obstacles({ blocked_maps: blocked = [], broken_at_start: broken = [] }, wish) {
  const others = blocked.filter((episode) => !broken.includes(episode));
  return [
    broken.length && `As it sees it, ${wish} is already broken at the start of example ${examples(broken)}.`,
    others.length && `It sees no way to follow ${wish} in example ${examples(others)}.`,
  ].filter(Boolean);
}

const TITLES = { before: "Before your teaching", after: "After your teaching", tried: "With this wish" };

// `onWrong`, if given, is called with the moment that the person objects to, the belief there, and its picture.
// Returns a function that pauses the animations, and gives the moment that the last of them shows.
export function showAnimations(container, animations, correctable = [], onWrong = null) {
  const agents = Object.keys(animations);
  const panels = agents.map((agent) => ({
    agent,
    canvas: make("canvas", { className: "animation", role: "img", ariaLabel: TITLES[agent] }),
    belief: make("p", { className: "belief soft" }),
  }));
  const picker = make("select", { ariaLabel: "Which example" },
    ...animations[agents.at(-1)].slice(0, animations[agents[0]].length)
      .map((_, episode) => make("option", { value: episode }, `Example ${episode + 1}`)));
  const [play, slider] = [make("button"), make("input", { type: "range", ariaLabel: "Moment" })];
  let episode = 0; // the one that is drawn, which follows the picker once its pictures are there
  const animationOf = (panel) => animations[panel.agent][episode];
  const stepOf = (panel) => Math.min(transport.step, animationOf(panel).steps - 1);

  function draw() {
    for (const panel of panels.filter((each) => each.strip)) {
      const { width, height, believed } = animationOf(panel);
      Object.assign(panel.canvas, { width, height });
      panel.canvas.getContext("2d").drawImage(panel.strip, 0, -stepOf(panel) * height);
      const beliefs = Object.entries(believed).map(([name, flags]) => [name, flags[stepOf(panel)]]);
      panel.canvas.classList.toggle("flagged", beliefs.some(([, holds]) => holds));
      panel.belief.textContent = beliefs
        .map(([name, holds]) => `It thinks ${spoken(name)} is ${holds ? "true" : "not true"} here.`).join(" ");
    }
  }
  const transport = new Transport(play, slider, draw, 260);

  picker.onchange = async () => {
    const picked = Number(picker.value);
    const strips = await Promise.all(agents.map((agent) => loadImage(address("/api/animation", { agent, episode: picked, digest: animations[agent][picked].digest }))))
      .catch(() => notify("That example could not be loaded."));
    if (!strips || picked !== Number(picker.value)) return;
    episode = picked;
    panels.forEach((panel, index) => { panel.strip = strips[index]; });
    transport.load(Math.max(...panels.map((panel) => animationOf(panel).steps)) - 1);
    transport.playUnlessUnwanted();
  };

  const objections = (panel) => correctable.map((concept) => {
    const label = correctable.length > 1 ? `That was wrong: ${spoken(concept)}` : "That was wrong";
    return make("button", {
      ariaLabel: `${label} (${TITLES[panel.agent].toLowerCase()})`,
      // The animation stops as the person reaches for the button, so the frame they mean stays.
      onpointerenter: () => transport.pause(),
      onfocus: () => transport.pause(),
      onclick: () => panel.strip && onWrong({ agent: panel.agent, episode, step: stepOf(panel), concept },
        animationOf(panel).believed[concept][stepOf(panel)], panel.canvas),
    }, label);
  });
  const views = agents.length === 1 ? panels[0].canvas : make("div", { className: "pair" },
    ...panels.map((panel) => make("div", {}, make("h3", {}, TITLES[panel.agent]), panel.canvas, panel.belief, ...objections(panel))));
  container.replaceChildren(views, make("div", { className: "row" }, picker, play, slider));
  picker.onchange();
  return () => {
    transport.pause();
    return { episode, step: Math.max(0, Math.min(transport.step, animationOf(panels.at(-1)).steps - 2)) };
  };
}
