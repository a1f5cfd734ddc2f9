// The requests of the "why not?" page. They wait for a server that has stopped, and then go on.

import { $, LostError, address, notify, request } from "./shared.js";

const RETRY_MS = 500;

// For a request that does no harm if it arrives twice.
export async function requestPatiently(...values) {
  for (let lost; ;) {
    try {
      const answer = await request(...values);
      if ($("notice").textContent === lost) notify();
      return answer;
    } catch (error) {
      if (!(error instanceof LostError)) throw error;
      notify(lost = error.message);
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}

// For one that adds a file to the workdir. It waits for the server too, but is never sent again.
export async function requestOnce(path, body) {
  await requestPatiently("/api/choices");
  return request(path, body).catch((error) => {
    throw error instanceof LostError ? new Error("The connection was lost on the way. Please try again.") : error;
  });
}

// A browser reuses the picture at an address, and a restarted server may have another map or robot.
export const pictureAddress = (path, fields) => address(path, { ...fields, asked_at: Date.now() });
