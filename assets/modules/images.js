// A figure's SVG as a file that looks the same anywhere.
import { asset, request } from "./requests.js";

const DPI = 300;
// A PNG chunk that states 11,811 pixels a metre, which is that many dots an inch. It follows the 33-byte header.
const DENSITY = Uint8Array.from("000000097048597300002e2300002e230178a53f76".match(/../g) ?? [], (pair) => parseInt(pair, 16));

/** @typedef {{blob: Blob, width: number, height: number}} Picture */

/** @returns {Promise<string>} */
async function fontAddress() {
  const font = await (await request(asset("fonts/inter.woff2"))).blob();
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.readAsDataURL(font);
  });
}

/**
 * With its size stated, its font inside and its notes below.
 * @param {string} text
 * @param {string[]} notes
 * @returns {Promise<Picture>}
 */
export async function standalone(text, notes) {
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const [, , width, figureHeight] = (svg.getAttribute("viewBox") ?? "").split(" ").map(Number);
  const lines = notes.flatMap((note) => note.match(new RegExp(`\\S.{0,${Math.floor(width / 5.4)}}(?=\\s|$)|\\S+`, "g")) ?? []);
  lines.forEach((line, k) => {
    svg.insertAdjacentHTML("beforeend", `<text x="6" y="${figureHeight + 13 * k + 9}" font-family="Inter, sans-serif" font-size="10" fill="#596575"/>`);
    svg.lastElementChild?.append(line);
  });
  const height = figureHeight + 13 * lines.length;
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", String(width));
  svg.setAttribute("height", String(height));
  svg.insertAdjacentHTML("afterbegin", '<rect width="100%" height="100%" fill="white"/>');
  svg.insertAdjacentHTML("afterbegin", `<style>@font-face{font-family:Inter;font-weight:100 900;src:url(${await fontAddress()})}</style>`);
  return { blob: new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }), width, height };
}

/** @param {Picture} picture */
export async function png({ blob, width, height }) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
  await image.decode();
  const canvas = new OffscreenCanvas(Math.round((width * DPI) / 96), Math.round((height * DPI) / 96));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  const encoded = await canvas.convertToBlob();
  return new Blob([encoded.slice(0, 33), DENSITY, encoded.slice(33)], { type: "image/png" });
}
