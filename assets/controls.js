// Dash's lists and sliders take no label, and a list's tab stop is an input that is hidden from screen readers.
new MutationObserver(() => {
  for (const control of document.querySelectorAll(".choice :is(.dash-dropdown, [role=slider], [type=number]):not([aria-label])")) {
    Object.assign(control, { tabIndex: 0, ariaLabel: control.closest(".choice").firstChild.textContent });
    control.setAttribute("aria-describedby", control.getAttribute("aria-labelledby") || "");
    control.removeAttribute("aria-labelledby");
  }
}).observe(document.body, { childList: true, subtree: true });
