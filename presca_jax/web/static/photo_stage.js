// The photograph, with what is believed of it, the point in question, and a way to pick a point.

import { $, ARROWS, address, loadImage, pixelAt } from "./shared.js";

const FINE = 10_000, KEY_STEP = 0.02, MAGNIFIED_SHARE = 0.14;
let [shown, cursor, turn] = [null, [0.5, 0.5], 0];

function put(element, [down, across]) {
  Object.assign(element.style, { top: `${100 * down}%`, left: `${100 * across}%` });
}

function magnify(picture, [down, across]) {
  const [pen, { width }] = [$("magnified").getContext("2d"), $("magnified")];
  const zoom = width / (MAGNIFIED_SHARE * Math.max(picture.naturalWidth, picture.naturalHeight));
  const [wide, high] = [zoom * picture.naturalWidth, zoom * picture.naturalHeight];
  pen.fillStyle = "#808080";
  pen.fillRect(0, 0, width, width);
  pen.drawImage(picture, width / 2 - across * wide, width / 2 - down * high, wide, high);
  for (const [colour, thickness] of [["#000", 9], ["#ffe600", 4]]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: thickness });
    pen.beginPath();
    pen.arc(width / 2, width / 2, 20, 0, 2 * Math.PI);
    pen.stroke();
  }
}

// All parts change together, so a mark is never seen on the wrong picture.
export async function showFrame(position, place) {
  const mine = ++turn;
  const [picture, belief] = await Promise.all([
    shown === position ? $("picture") : loadImage(address("/api/photo", { position })),
    loadImage(address("/api/belief", { position, turn: `${Date.now()} ${mine}` })),
  ]);
  if (mine !== turn) return;
  if (shown !== position) $("picture").replaceWith(Object.assign(picture, { id: "picture", alt: $("picture").alt }));
  shown = position;
  $("stage").style.setProperty("--aspect", picture.naturalWidth / picture.naturalHeight);
  Object.assign($("belief"), { width: belief.width, height: belief.height });
  $("belief").getContext("2d", { willReadFrequently: true }).drawImage(belief, 0, 0);
  $("ring").hidden = !place;
  if (!place) return;
  put($("ring"), place);
  magnify(picture, place);
}

export const shownPosition = () => shown;

// The share of a part of the picture that is believed to show the concept.
export function believedShare([top, left, bottom, right]) {
  const { width, height } = $("belief");
  const [x, y] = [Math.floor(left * width), Math.floor(top * height)];
  const size = [Math.max(1, Math.floor(right * width) - x), Math.max(1, Math.floor(bottom * height) - y)];
  const { data } = $("belief").getContext("2d").getImageData(x, y, ...size);
  return data.filter((value, index) => index % 4 === 3 && value > 0).length / (data.length / 4);
}

// Calls `onPick` with a place, down and across as shares of the sides. With none, picking stops.
export function pickPoints(onPick) {
  const stage = $("stage");
  stage.onclick = onPick && ((event) => onPick(pixelAt(event, stage, FINE, FINE).map((at) => at / FINE)));
  stage.onblur = () => { $("cursor").hidden = true; };
  if (!onPick) return;
  stage.onkeydown = (event) => {
    if (event.key === "Enter" && !event.repeat && !$("cursor").hidden) onPick(cursor);
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const step = $("cursor").hidden ? 0 : KEY_STEP / (event.shiftKey ? 5 : 1);
    cursor = cursor.map((at, axis) => Math.min(1 - 1 / FINE, Math.max(0, at + step * ARROWS[event.key][axis])));
    put($("cursor"), cursor);
    $("cursor").hidden = false;
  };
}
