// Follows the server's screens, and replies to the current one. For the pages that ask questions.

import { $, address, attempt, notify, request } from "./shared.js";

// The second click of a double click must not answer the next question, however soon that comes.
const SETTLING_MS = 250;
let [screen, readyAt] = [{}, Infinity];

export const reply = attempt(async (path, fields = {}) => {
  if (performance.now() < readyAt) return;
  const [{ ticket }, wasReadyAt] = [screen, readyAt];
  readyAt = Infinity;
  await request(path, { ticket, ...fields }).catch((error) => { readyAt = wasReadyAt; throw error; });
});
export const undo = attempt((number) => request("/api/undo", { number }));
export const isSettled = () => performance.now() >= readyAt;

export function enter(id) {
  if (!$(id).hidden) return;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  $(id).querySelector("h2").focus();
}

export function showClosing({ message }) {
  $("farewell").textContent = message ? `Something went wrong. ${message}` : "Thank you. You can close this page.";
  enter("closing");
}

export async function follow(show) {
  for (let isLost = false; !["finished", "error"].includes(screen.stage);) {
    try {
      const next = await request(address("/api/screen", { version: screen.version }));
      if (isLost) notify();
      isLost = false;
      if (next.version === screen.version) continue;
      [screen, readyAt] = [next, Infinity];
      document.body.dataset.ticket = "";
      await show(next);
      readyAt = performance.now() + SETTLING_MS;
      setTimeout(() => { if (screen === next) document.body.dataset.ticket = next.ticket ?? ""; }, SETTLING_MS + 1);
    } catch (error) {
      [isLost, screen] = [true, {}];
      notify(error.message);
      await new Promise((resume) => setTimeout(resume, 500));
    }
  }
}
