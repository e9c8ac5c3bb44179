// Share, Export, and saving a figure as SVG, PNG or CSV.
(() => {
  const SCRIPT = document.currentScript.src;
  const DPI = 300;
  // A PNG chunk that states 11,811 pixels a metre, which is that many dots an inch. It follows the 33-byte header.
  const DENSITY = Uint8Array.from("000000097048597300002e2300002e230178a53f76".match(/../g), (pair) => parseInt(pair, 16));

  async function ask(file, changes = {}, options) {
    const query = new URLSearchParams(location.search);
    for (const [key, value] of Object.entries(changes)) {
      query.delete(key);
      for (const one of [value].flat()) query.append(key, one);
    }
    const answer = await fetch(new URL(`../../data/${encodeURIComponent(geoxai.view.get("study"))}/${file}?${query}`, SCRIPT), options);
    if (answer.ok) return answer.blob();
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    throw new Error(page.querySelector("[role=alert]")?.textContent || "The file could not be made.");
  }

  function offer(blob, ...words) {
    const suffix = words.pop();
    const name = [geoxai.view.get("study"), ...words].filter(Boolean).join(" ").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/-$/, "");
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: `${name.slice(0, 90)}.${suffix}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  // With its size stated and its font inside, so that it looks the same anywhere.
  async function standalone(text, notes) {
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    let [, , width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
    for (const line of notes.flatMap((note) => note.match(new RegExp(`\\S.{0,${Math.floor(width / 5.4)}}(?=\\s|$)|\\S+`, "g")))) {
      svg.insertAdjacentHTML("beforeend", `<text x="6" y="${(height += 13) - 4}" font-family="Inter, sans-serif" font-size="10" fill="#596575"/>`);
      svg.lastChild.textContent = line;
    }
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    svg.insertAdjacentHTML("afterbegin", '<rect width="100%" height="100%" fill="white"/>');
    const font = await (await fetch(new URL("fonts/inter.woff2", SCRIPT))).blob();
    const address = await new Promise((resolve) => Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsDataURL(font));
    svg.setAttribute("width", width), svg.setAttribute("height", height);
    svg.insertAdjacentHTML("afterbegin", `<style>@font-face{font-family:Inter;font-weight:100 900;src:url(${address})}</style>`);
    return { blob: new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }), width, height };
  }

  async function png({ blob, width, height }) {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
    await image.decode();
    const pen = new OffscreenCanvas(Math.round((width * DPI) / 96), Math.round((height * DPI) / 96)).getContext("2d");
    pen.drawImage(image, 0, 0, pen.canvas.width, pen.canvas.height);
    URL.revokeObjectURL(image.src);
    const encoded = await pen.canvas.convertToBlob();
    return new Blob([encoded.slice(0, 33), DENSITY, encoded.slice(33)], { type: "image/png" });
  }

  const SOURCES = {
    chart(frame) {
      const chart = frame.querySelector(".js-plotly-plot");
      const { width, height } = chart._fullLayout;
      const body = JSON.stringify({ data: chart.data, layout: chart.layout });
      return {
        subject: chart.layout.meta?.subject,
        svg: () => Plotly.toImage(chart, { format: "svg", width, height, imageDataOnly: true }),
        csv: () => ask("chart.csv", {}, { method: "POST", headers: { "Content-Type": "application/json" }, body }),
      };
    },
    diagram: (frame, view) => ({
      subject: frame.querySelector("svg").dataset.subject,
      svg: () => new XMLSerializer().serializeToString(frame.querySelector("svg")),
      csv: () => ask("network.csv", view),
    }),
    map(_, { large, ...view }) {
      const explained = document.body.classList.contains("leaves") && document.getElementById("inspector").dataset.site;
      view = large ? { bounds: geoxai.map.bounds(), ...(explained && { explained }) } : { split: "", case: "", ...view };
      return { svg: async () => (await ask("map.svg", view)).text(), csv: () => ask("map.csv", view) };
    },
  };

  async function save(menu, format) {
    const { figure, view } = menu.dataset;
    const source = SOURCES[figure](menu.closest(".figure"), JSON.parse(view));
    const title = menu.closest(".card")?.querySelector("h2").textContent || "map";
    // A saved map brings its own notes.
    const notes = figure === "map" ? [] : [source.subject, document.querySelector(".stand-in span")?.textContent];
    const image = format !== "csv" && (await standalone(await source.svg(), notes.filter(Boolean)));
    offer(format === "csv" ? await source.csv() : format === "png" ? await png(image) : image.blob, title, source.subject, format);
  }

  async function share(menu) {
    geoxai.map.remember();
    const field = Object.assign(menu.querySelector("input"), { value: location.href });
    field.select();
    // Only HTTPS and loopback pages have the clipboard interface.
    const copied = await (navigator.clipboard?.writeText(field.value).then(() => true, () => false) ?? document.execCommand("copy"));
    menu.querySelector("[role=status]").textContent = copied ? "Copied. It opens this very view." : "Copy this address. It opens this very view.";
  }

  document.addEventListener("click", async ({ target }) => {
    const [control, menu] = [target.closest("[data-save], [data-export]"), target.closest(".menu")];
    if (target.closest("#share summary") && !menu.open) setTimeout(() => share(menu));
    if (!control) return;
    menu.open = false;
    const { save: format, export: kind } = control.dataset;
    try {
      await (format ? save(menu, format) : offer(await ask(`export.${kind}`), geoxai.view.get("target"), kind));
    } catch (error) {
      geoxai.tell(error.message);
    }
  });
})();
