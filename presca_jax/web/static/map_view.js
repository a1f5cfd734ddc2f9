// Draws the map, what the robot has seen of it, and routes. Points are [row, column] in cells.

import { make } from "./shared.js";
import { pictureAddress, requestPatiently } from "./connection.js";

const UNSEEN = [205, 209, 214];
const ON_SCREEN_PX = 560;

async function loadPixels(path, fields) {
  const image = await createImageBitmap(await requestPatiently(pictureAddress(path, fields), undefined, "blob"));
  const context = make("canvas", { width: image.width, height: image.height }).getContext("2d");
  context.drawImage(image, 0, 0);
  return context.getImageData(0, 0, image.width, image.height);
}

export const loadMap = (map) => loadPixels("/api/map", { map });
export const loadSeen = async (trip) => (await loadPixels("/api/seen", trip)).data;

export class MapView {
  constructor(canvas) { Object.assign(this, { canvas, enlarged: 1 }); }

  // With `firstSeen`, only what the robot has seen by then is drawn.
  show(cells, firstSeen = null) {
    Object.assign(this, { cells, firstSeen, layerStep: null, width: cells.width, height: cells.height });
    this.zoom = Math.max(1, Math.ceil((3 * ON_SCREEN_PX) / this.width));
    Object.assign(this.canvas, { width: this.width * this.zoom, height: this.height * this.zoom });
    this.layer = make("canvas", { width: this.width, height: this.height });
  }

  clear(step = 0) {
    if (step !== this.layerStep) {
      const picture = new ImageData(this.cells.data.slice(), this.width);
      const seen = this.firstSeen ?? [];
      for (let at = 0; at < seen.length; at += 4) {
        if (seen[at] * 256 + seen[at + 1] > step) picture.data.set(UNSEEN, at);
      }
      this.layer.getContext("2d").putImageData(picture, 0, 0);
      this.layerStep = step;
    }
    const pen = this.canvas.getContext("2d");
    pen.imageSmoothingEnabled = false;
    pen.drawImage(this.layer, 0, 0, this.canvas.width, this.canvas.height);
  }

  get unit() { return this.canvas.width / ON_SCREEN_PX / this.enlarged; }

  at([row, column]) { return [(column + 0.5) * this.zoom, (row + 0.5) * this.zoom]; }

  line(points, colour, width, dashes = []) {
    const pen = Object.assign(this.canvas.getContext("2d"), { strokeStyle: colour, lineWidth: width * this.unit, lineJoin: "round" });
    pen.setLineDash(dashes.map((length) => length * this.unit));
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.at(point));
    pen.stroke();
  }

  // The goal is a star and the robot a disc.
  mark(point, isGoal) {
    const [pen, [x, y], corners] = [this.canvas.getContext("2d"), this.at(point), isGoal ? 10 : 24];
    Object.assign(pen, { fillStyle: isGoal ? "#f0c929" : "#1a1a1a", strokeStyle: isGoal ? "#1a1a1a" : "#fff", lineWidth: 1.5 * this.unit });
    pen.setLineDash([]);
    pen.beginPath();
    for (let corner = 0; corner < corners; corner += 1) {
      const [angle, radius] = [(2 * Math.PI * corner) / corners, this.unit * (isGoal ? [14, 6][corner % 2] : 8)];
      pen.lineTo(x + radius * Math.sin(angle), y - radius * Math.cos(angle));
    }
    pen.closePath();
    pen.fill();
    pen.stroke();
  }
}
