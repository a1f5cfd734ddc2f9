// Enlarges the map inside its scrolling window. Fingers and arrow keys scroll it; a mouse drags it.

import { $ } from "./shared.js";

const [MOST, DRAG_PX] = [8, 5];

// `focus` gives the point to keep in the middle, as shares of the map's height and width.
export function startZoom(view, focus, draw) {
  const frame = $("window");

  // Only if the point has strayed from the middle by more than this share of the window.
  function centre(slack) {
    const [down, across] = focus();
    const [left, top] = [across * frame.scrollWidth - frame.clientWidth / 2, down * frame.scrollHeight - frame.clientHeight / 2];
    if (Math.abs(left - frame.scrollLeft) > slack * frame.clientWidth || Math.abs(top - frame.scrollTop) > slack * frame.clientHeight) frame.scrollTo(left, top);
  }

  function enlarge(factor) {
    frame.style.aspectRatio = `${view.width} / ${view.height}`;
    view.enlarged = Math.min(MOST, Math.max(1, view.enlarged * factor));
    if (view.enlarged === 1) frame.style.aspectRatio = "";
    $("world").style.width = `${100 * view.enlarged}%`;
    centre(0);
    draw();
  }
  $("zoom-in").onclick = () => enlarge(2);
  $("zoom-out").onclick = () => enlarge(0.5);

  let moved = 0;
  frame.onpointerdown = () => { moved = 0; };
  frame.onpointermove = ({ buttons, pointerType, movementX, movementY }) => {
    if (buttons !== 1 || pointerType !== "mouse" || view.enlarged === 1) return;
    moved += Math.hypot(movementX, movementY);
    frame.scrollBy(-movementX, -movementY);
  };
  frame.addEventListener("click", (event) => event.detail && moved > DRAG_PX && event.stopPropagation(), true);
  return { reset: () => enlarge(1 / MOST), follow: () => centre(0.4) };
}
