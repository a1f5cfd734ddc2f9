// Plays the moments that lead up to a question's picture, where the concept may be about motion.

import { $, Transport, address, loadImage } from "./shared.js";

let strip = null;
const draw = (step) => $("clip").getContext("2d").drawImage(strip, 0, -step * $("clip").height);
const transport = new Transport($("clip-play"), $("clip-moment"), draw, 100, 8);

export async function showClip({ clip, height, width }) {
  transport.pause();
  if (clip) {
    strip = await loadImage(address("/api/clip", { image: clip.digest }));
    Object.assign($("clip"), { height, width });
    transport.load(clip.steps - 1);
    transport.playUnlessUnwanted();
  }
  $("motion").hidden = !clip;
}
