// Sends the what-if editor's changed values to the view.
(() => {
  const fields = () => [...document.querySelectorAll("#what-if [data-column]")];
  const valueOf = (field) => field.querySelector("[id]").value;

  function send() {
    const changed = fields().filter((field) => field.classList.toggle("changed", valueOf(field) !== field.dataset.own));
    const changes = Object.fromEntries(changed.map((field) => [field.dataset.column, valueOf(field)]));
    geoxai.view.set({ whatif: changed.length ? JSON.stringify(changes) : "" });
  }

  document.addEventListener("input", ({ target }) => {
    const field = target.closest("#what-if [data-column]");
    if (!field || target.validity.badInput) return;
    const value = target.type === "range" ? Number(Number(target.value).toPrecision(4)) : target.value;
    for (const other of field.querySelectorAll("input")) if (other !== target) other.value = value;
    send();
  });

  document.addEventListener("click", ({ target }) => {
    if (!target.closest("#what-if [data-reset]")) return;
    for (const field of fields()) field.querySelectorAll("input, select").forEach((input) => (input.value = field.dataset.own));
    send();
  });
})();
