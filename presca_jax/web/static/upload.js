// Sends the chosen map files to the server.

import { $ } from "./shared.js";
import { requestOnce } from "./connection.js";

const MOST_BYTES = 45e6;

const encoded = (file) => new Promise((resolve, reject) => {
  const reader = Object.assign(new FileReader(), { onerror: reject, onload: () => resolve({ name: file.name, content: reader.result.split(",")[1] ?? "" }) });
  reader.readAsDataURL(file);
});

export async function uploadMap() {
  const files = [...$("files").files];
  if (files.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES) throw new Error(`The page takes maps of up to ${MOST_BYTES / 1e6} MB.`);
  const resolution = Number($("cell").value.replace(",", ".")) || null;
  return requestOnce("/api/upload", { files: await Promise.all(files.map(encoded)), resolution });
}
