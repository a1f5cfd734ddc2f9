// The openings, as badges on the map and as a list. The buttons last, so they keep the focus.

import { $, make } from "./shared.js";

const APART_PX = 32;

// The nearest free spot, on rings around the opening.
function freeSpot([y, x], taken, height, width) {
  const within = (value, size) => Math.min(size - APART_PX / 2, Math.max(APART_PX / 2, value));
  for (let radius = 0; radius < 10 * APART_PX; radius += APART_PX / 4) {
    for (let angle = 0; angle < 2 * Math.PI; angle += Math.PI / 8) {
      const spot = [within(y + radius * Math.sin(angle), height), within(x + radius * Math.cos(angle), width)];
      if (taken.every((other) => Math.abs(other[0] - spot[0]) >= APART_PX || Math.abs(other[1] - spot[1]) >= APART_PX)) return spot;
    }
  }
  return [y, x];
}

function buttonsIn(container, count, ask) {
  while (container.children.length < count) {
    const index = container.children.length;
    container.append(make("button", { onclick: () => ask(index) }));
  }
  const buttons = [...container.children];
  if (buttons.slice(count).includes(document.activeElement)) (count ? buttons[count - 1] : $("play")).focus();
  buttons.forEach((button, index) => { button.hidden = index >= count; });
  return buttons.slice(0, count);
}

// `chosen` is the robot's own choice, `taken` the one under supposed beliefs, and `asked` the person's.
export function showOpenings(view, places, { chosen, taken, asked, robot, ask }) {
  const [scale, spots] = [$("canvas").clientWidth / view.width, []];
  const standing = (index) => (index === taken ? "chosen" : index === asked ? "asked" : "");
  buttonsIn($("openings"), places.length, ask).forEach((badge, index) => {
    spots.push(freeSpot(places[index].map((at) => (at + 0.5) * scale), spots, view.height * scale, view.width * scale));
    const [top, left] = spots.at(-1);
    view.line([places[index], [top / scale - 0.5, left / scale - 0.5]], "#6a4a8c", 2);
    Object.assign(badge.style, { top: `${top}px`, left: `${left}px` });
    Object.assign(badge, {
      textContent: index + 1,
      className: `opening ${standing(index)}`,
      ariaLabel: index === chosen ? `It chose opening ${index + 1}` : `Why not opening ${index + 1}?`,
    });
  });
  buttonsIn($("opening-list"), places.length, ask).forEach((button, index) => {
    const away = 0.1 * Math.hypot(places[index][0] - robot[0], places[index][1] - robot[1]);
    button.textContent = `Opening ${index + 1}, ${away.toFixed(0)} m away${index === chosen ? " (its choice)" : ""}`;
    button.className = standing(index);
  });
}
