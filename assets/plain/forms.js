// The upload box and the study editor.
(() => {
  let latest;

  // Sends the form, and redraws all of it or only its preview.
  async function refresh(form, part) {
    const body = new FormData(form);
    const request = (latest = fetch(form.getAttribute("action"), { method: "POST", body }));
    if (part === "form") form.inert = true;
    const page = new DOMParser().parseFromString(await (await request).text(), "text/html");
    const id = part === "form" ? form.id : part;
    if (request !== latest) return;
    const focused = form.dataset.focused;
    const drawn = page.getElementById(id);
    if (!drawn) return document.querySelector("main").replaceWith(page.querySelector("main"));
    document.getElementById(id).replaceWith(drawn);
    if (part === "form") drawn.elements[focused]?.focus({ preventScroll: true });
  }

  function fits(input) {
    const limit = Number(input.dataset.limit);
    const tooLarge = input.files?.[0]?.size > limit;
    input.setCustomValidity(tooLarge ? `This file is larger than the limit of ${limit / 1e6} MB.` : "");
    return input.reportValidity();
  }

  document.addEventListener("change", ({ target }) => {
    if (target.type === "file" && !fits(target)) return;
    if (target.form?.id === "upload" && target.files.length) return target.form.requestSubmit();
    if (!target.dataset.refresh) return;
    target.form.dataset.focused = target.name;
    refresh(target.form, target.dataset.refresh);
  });

  document.addEventListener("submit", (event) => {
    const { confirm: question } = event.target.dataset;
    if (question && !confirm(question)) event.preventDefault();
    else event.target.classList.add("busy");
  });
  addEventListener("pageshow", () => document.querySelector(".busy")?.classList.remove("busy"));
})();
