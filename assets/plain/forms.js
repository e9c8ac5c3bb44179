// The upload box and the study editor. The editor sends every change to the server, one request at a time.
(() => {
  const TYPING_PAUSE = 250; // milliseconds
  const LONGEST_WAIT = 120000;
  /** @type {Set<HTMLInputElement | HTMLSelectElement>} Fields changed since the last request left. */
  const changed = new Set();
  /** @type {HTMLButtonElement | undefined} */
  let pressed;
  let sending = false;
  let failed = false;
  let mustRedraw = false;
  let focused = "";
  let typing = 0;

  /** @param {string} id */
  const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const editor = () => /** @type {HTMLFormElement} */ (part("editor"));

  /** @param {string} message */
  function showFailure(message) {
    failed = Boolean(message);
    part("failure").hidden = !failed;
    part("failure").children[0].textContent = message;
  }

  /**
   * @param {HTMLButtonElement | undefined} button
   * @returns {Promise<Document | undefined>} The form's page, or nothing if the server leads on to the study.
   */
  async function post(button) {
    const body = new FormData(editor());
    if (button?.name) body.set(button.name, button.value);
    const uploading = [...body.values()].some((value) => value instanceof File && value.size > 0);
    const signal = uploading ? undefined : AbortSignal.timeout(LONGEST_WAIT);
    const answer = await fetch(editor().action, { method: "POST", body, signal }).catch(() => {
      throw new Error("The server does not answer.");
    });
    if (answer.redirected) {
      showFailure("");
      editor().inert = true;
      location.assign(answer.url);
      return undefined;
    }
    if (answer.status === 401) throw new Error("You are signed out. Sign in again in another tab.");
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (page.getElementById("editor")) return page;
    throw new Error(page.querySelector("[role=alert]")?.textContent || `The server answered ${answer.status}.`);
  }

  /**
   * Replaces the whole form, and keeps what was changed while the request was under way.
   * @param {HTMLFormElement} form
   */
  function redraw(form) {
    const active = document.activeElement;
    const name = active?.getAttribute("name") || focused;
    editor().replaceWith(form);
    const fields = [...form.querySelectorAll("input"), ...form.querySelectorAll("select")];
    for (const old of changed) {
      const field = fields.find((other) => other.name === old.name && (old.type !== "checkbox" || other.value === old.value));
      if (field instanceof HTMLInputElement && old instanceof HTMLInputElement) {
        field.checked = old.checked;
        if (old.files) field.files = old.files;
      }
      if (field && field.type !== "file") field.value = old.value;
    }
    const field = fields.find((other) => other.name === name);
    field?.focus({ preventScroll: true });
    if (active instanceof HTMLInputElement && field instanceof HTMLInputElement && field.type === "text") {
      field.setSelectionRange(active.selectionStart, active.selectionEnd);
    }
  }

  /**
   * @param {Document} page
   * @param {boolean} whole
   */
  function draw(page, whole) {
    const form = /** @type {HTMLFormElement} */ (page.getElementById("editor"));
    if (whole || "redraw" in form.dataset) {
      redraw(form);
      pressed = undefined; // it was pressed on a form that showed something else
      form.querySelector("#conflict")?.scrollIntoView({ block: "center" });
    } else {
      for (const id of ["version", "preview", "status"]) part(id).replaceWith(page.getElementById(id) || "");
      part("discard").hidden = Boolean(page.getElementById("discard")?.hidden);
    }
  }

  async function send() {
    clearTimeout(typing);
    if (mustRedraw || pressed) editor().inert = true;
    if (sending) return;
    sending = true;
    editor().ariaBusy = "true";
    const button = pressed;
    const redrawing = mustRedraw;
    mustRedraw = false;
    pressed = undefined;
    changed.clear();
    try {
      const page = await post(button);
      showFailure("");
      if (!page) return;
      draw(page, redrawing || Boolean(button));
      if (button?.name === "run") document.querySelector("#conflict, #preview .problem")?.scrollIntoView({ block: "center" });
    } catch (error) {
      mustRedraw ||= redrawing;
      pressed = undefined;
      changed.clear();
      showFailure(`Your last change is not kept yet. ${error instanceof Error ? error.message : error}`);
    } finally {
      sending = false;
      editor().inert = false;
      editor().ariaBusy = null;
    }
    if (pressed || changed.size) send();
  }

  /** @param {HTMLInputElement} input */
  function fits(input) {
    const limit = Number(input.dataset.limit);
    const files = [...(input.files ?? [])];
    const tooLarge = files.reduce((bytes, file) => bytes + file.size, 0) > limit;
    input.setCustomValidity(tooLarge ? `${files.length > 1 ? "Together these files are" : "This file is"} larger than the limit of ${limit / 1e6} MB.` : "");
    input.reportValidity();
    if (tooLarge) input.value = "";
    return !tooLarge;
  }

  document.addEventListener("input", ({ target }) => {
    if (!(target instanceof HTMLInputElement) || !target.form?.matches("#editor") || target.type !== "text") return;
    changed.add(target);
    clearTimeout(typing);
    // Half a code is not worth an error.
    if (!("whenComplete" in target.dataset)) typing = window.setTimeout(send, TYPING_PAUSE);
  });

  document.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement || target instanceof HTMLSelectElement)) return;
    if (target instanceof HTMLInputElement && target.type === "file" && !(fits(target) && target.files?.length)) return;
    if (target.form?.matches("#upload")) target.form.requestSubmit();
    if (!target.form?.matches("#editor")) return;
    changed.add(target);
    focused = target.name;
    if ("redraw" in target.dataset) mustRedraw = true;
    send();
  });

  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    const question = event.submitter?.dataset.confirm || form.dataset.confirm;
    if (question && !confirm(question)) {
      event.preventDefault();
    } else if (form.matches("#editor")) {
      event.preventDefault();
      pressed = /** @type {HTMLButtonElement} */ (event.submitter);
      send();
    } else {
      form.classList.add("busy");
    }
  });

  addEventListener("beforeunload", (event) => {
    if (document.querySelector("#delete.busy") || !(failed || changed.size || (sending && !editor().inert))) return;
    send();
    event.preventDefault();
  });

  addEventListener("pageshow", ({ persisted }) => {
    document.querySelector(".busy")?.classList.remove("busy");
    if (persisted && editor()) location.reload();
  });
})();
