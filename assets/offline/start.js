// The exported file's only script in the open. It unpacks the live page's scripts, and runs them as the server would send them.

/** @param {string} packed As `deflated` in web/offline/packing.py writes it. */
function inflate(packed) {
  const bytes = new DataView(new ArrayBuffer(((packed.length - 1) / 5) * 4));
  for (let at = 0, k = 1; at < bytes.byteLength; at += 4) {
    let number = 0;
    for (const end = k + 5; k < end; k++) {
      const code = packed.charCodeAt(k);
      number = 85 * number + (code === 33 ? 60 : code === 35 ? 92 : code) - 40;
    }
    bytes.setUint32(at, number);
  }
  return new Response(new Blob([bytes.buffer.slice(0, bytes.byteLength - Number(packed[0]))]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/** @param {string} code */
const addressOf = (code) => URL.createObjectURL(new Blob([code], { type: "text/javascript;charset=utf-8" }));

/** @param {Partial<HTMLScriptElement>} properties */
const addScript = (properties) => document.body.appendChild(Object.assign(document.createElement("script"), properties));

async function openFile() {
  /** @type {FileContents} */
  const contents = await inflate(document.getElementById("contents")?.textContent ?? "").json();
  const imports = Object.fromEntries(Object.entries(contents.modules).map(([name, code]) => [name, addressOf(code)]));
  addScript({ type: "importmap", text: JSON.stringify({ imports }) });
  addScript({ type: "application/json", id: "_dash-config", text: contents.settings });
  await Promise.all(contents.scripts.map((code) => new Promise((onload, onerror) => addScript({ async: false, src: addressOf(code), onload, onerror }))));
  const [, server] = await Promise.all(["modules/main.js", "offline/server.js"].map((name) => import(imports[name])));
  await server.standIn(contents, inflate);
  dispatchEvent(new Event("DOMContentLoaded")); // which starts Dash
}

openFile().catch((error) => {
  document.body.textContent = `This file could not be opened. It may be cut short, or the browser may be older than 2024. (${error})`;
});
