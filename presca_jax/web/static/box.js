// Draws a box over the question's picture, by pointer or by keyboard.

import { $, ARROWS, pixelAt } from "./shared.js";

export function drawBox(box, height, width) {
  const [top, left, bottom, right] = box.map((side, index) => (100 * side) / (index % 2 ? width : height));
  Object.assign($("box").style, { top: `${top}%`, left: `${left}%`, height: `${bottom - top}%`, width: `${right - left}%` });
  $("box").hidden = false;
}

// Returns a function that gives the box as top, left, bottom and right, or null if there is none.
export function startBox({ height, width }, onChange, initial = null) {
  const stage = $("stage");
  let [anchor, box] = [null, initial];

  function place([row, column], [otherRow, otherColumn]) {
    box = [Math.min(row, otherRow), Math.min(column, otherColumn), Math.max(row, otherRow) + 1, Math.max(column, otherColumn) + 1];
    drawBox(box, height, width);
    onChange();
  }

  const at = (event) => pixelAt(event, stage, height, width);
  stage.onpointerdown = (event) => {
    stage.setPointerCapture(event.pointerId);
    place(anchor = at(event), anchor);
  };
  stage.onpointermove = (event) => anchor && place(anchor, at(event));
  stage.onpointerup = stage.onpointercancel = () => { anchor = null; };
  stage.onkeydown = (event) => {
    if (event.key === "Enter") $("use-box")?.click();
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [top, left, bottom, right] = box ?? [0, 0, Math.ceil(height / 7), Math.ceil(width / 7)];
    const [down, across] = box ? ARROWS[event.key] : [0, 0];
    const near = event.shiftKey ? [top, left] : [top + down, left + across];
    const far = [bottom - 1 + down, right - 1 + across];
    if (near.every((side, axis) => side >= 0 && side <= far[axis]) && far[0] < height && far[1] < width) place(near, far);
  };
  return () => box;
}

export function stopBox() {
  Object.assign($("stage"), { onpointerdown: null, onpointermove: null, onkeydown: null });
  $("box").hidden = true;
}
