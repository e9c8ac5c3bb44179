// Every request of the page: shows that a slow one is under way, and asks again if a worker died under it.
window.geoxai = window.geoxai || {};

(() => {
  const SLOW = 300; // milliseconds
  const WAITS = [300, 1500, 4000];
  const send = window.fetch;
  const toast = Object.assign(document.createElement("div"), { className: "toast", role: "alert" });
  document.body.append(toast);
  let slow = 0, fading;

  geoxai.tell = (message) => {
    toast.textContent = message;
    clearTimeout(fading);
    fading = setTimeout(() => (toast.textContent = ""), 8000);
  };

  async function persistently(request) {
    for (const wait of WAITS) {
      const answer = await send(...request).catch(() => undefined);
      if (answer && ![502, 503].includes(answer.status)) return answer;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
    geoxai.tell("The server does not answer. Try again once it is running.");
    return send(...request);
  }

  window.fetch = async (...request) => {
    let counted = false;
    const timer = setTimeout(() => document.body.classList.toggle("busy", (counted = ++slow > 0)), SLOW);
    try {
      const answer = await persistently(request);
      if (answer.status === 401) location.reload(); // to the login page, which leads back here
      if (answer.status === 403) geoxai.tell("The server refused this page's request. A proxy must pass on the Host header.");
      if (answer.status === 500) geoxai.tell("Part of the page could not be drawn. The server's log says why.");
      return answer;
    } finally {
      clearTimeout(timer);
      if (counted) document.body.classList.toggle("busy", --slow > 0);
    }
  };
})();
