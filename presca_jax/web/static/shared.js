// What the pages share. Text always enters the page as text, never as markup.

export class LostError extends Error {
  message = "The connection is lost. Nothing that was accepted is gone. Please wait.";
}

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const notify = (text = "") => { $("notice").textContent = text; };

// Paths start from the page's own folder, which a proxy may have put under a prefix.
export const address = (path, fields = {}) => `.${path}?q=${encodeURIComponent(JSON.stringify(fields))}`;

// `form` is how the answer is read: "json", or "blob" for a picture.
export async function request(path, body, form = "json") {
  const options = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const lose = () => { throw new LostError(); };
  const response = await fetch(path.replace(/^\//, "./"), options).catch(lose);
  if (response.ok) return response[form]().catch(lose);
  if (response.status > 501) lose();
  throw new Error(response.status === 400 ? (await response.json()).error : await response.text());
}

const PATIENCE_MS = 500;

// Whatever a person waits for gets a bar along the top of the page, unless it is soon done.
export async function withProgress(work) {
  const bar = make("progress", { className: "waiting", ariaLabel: "Working" });
  const timer = setTimeout(() => document.body.prepend(bar), PATIENCE_MS);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    bar.remove();
  }
}

// Runs an action, and shows what goes wrong with it.
export const attempt = (action) => async (...values) => {
  try {
    notify();
    await withProgress(action(...values));
  } catch (error) {
    notify(error.message);
  }
};

export async function loadImage(source) {
  const image = make("img", { src: source });
  await withProgress(image.decode());
  return image;
}

// Where a pointer is, in the pixels of a picture that fills `element`, at any zoom.
export function pixelAt(event, element, height, width) {
  const area = element.getBoundingClientRect();
  const within = (share, size) => Math.min(size - 1, Math.max(0, Math.floor(share * size)));
  return [
    within((event.clientY - area.top) / area.height, height),
    within((event.clientX - area.left) / area.width, width),
  ];
}

export const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// A play button and a slider that together choose a moment.
// Given `restSteps`, it rests that long on the last moment, and plays again.
export class Transport {
  constructor(button, slider, show, stepMs, restSteps = 0) {
    Object.assign(this, { button, slider, show, stepMs, restSteps });
    button.onclick = () => (this.timer ? this.pause() : this.play());
    slider.oninput = () => { this.pause(); show(this.step); };
  }

  get step() { return Number(this.slider.value); }

  load(last, step = 0) {
    this.pause();
    this.slider.max = last;
    this.slider.value = step;
    this.show(step);
  }

  play() {
    this.pause();
    if (this.slider.value === this.slider.max) this.slider.value = 0;
    this.button.textContent = "Pause";
    let rested = 0;
    this.timer = setInterval(() => {
      rested = this.slider.value === this.slider.max ? rested + 1 : 0;
      this.slider.value = this.restSteps && rested > this.restSteps ? 0 : this.step + 1;
      this.show(this.step);
      if (this.slider.value === this.slider.max && !this.restSteps) this.pause();
    }, this.stepMs);
  }

  playUnlessUnwanted() {
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.play();
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.button.textContent = "Play";
  }
}
