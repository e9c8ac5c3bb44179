// Text on the page that is cut off, or that runs into other text.
() => {
  const SLACK = 1.5; // pixels
  // These float over the page by design, or end in an ellipsis for lack of room.
  const EXEMPT = "#selected, .tooltip, .toast, .hoverlayer, #js-plotly-tester, td.name, .top h1, .changes label";
  const faults = new Set();
  const name = ({ node }) => `“${node.data.trim()}” in #${node.parentElement.closest("div[id], section[id]")?.id}`;

  /** The part of a line that its ancestors let be seen. One that cannot be scrolled to is a fault. */
  function visiblePart(node, { left, right, top, bottom }) {
    // A line's box is taller than its letters.
    [top, bottom] = [top + 0.2 * (bottom - top), bottom - 0.2 * (bottom - top)];
    let [scrollsX, scrollsY] = [false, false];
    for (let parent = node.parentElement; parent !== document.body; parent = parent.parentElement) {
      const { overflowX, overflowY } = getComputedStyle(parent);
      if (overflowX === "visible" || (parent instanceof SVGElement && parent.ownerSVGElement)) continue;
      const box = parent.getBoundingClientRect();
      scrollsX ||= overflowX === "auto";
      scrollsY ||= overflowY === "auto";
      const cutX = !scrollsX && (left < box.left - SLACK || right > box.right + SLACK);
      const cutY = !scrollsY && (top < box.top - SLACK || bottom > box.bottom + SLACK);
      if (cutX || cutY) faults.add(`Cut off: ${name({ node })}`);
      if (parent.matches(".panes")) continue; // all of it is checked, wherever it is scrolled to
      [left, right] = [Math.max(left, box.left), Math.min(right, box.right)];
      [top, bottom] = [Math.max(top, box.top), Math.min(bottom, box.bottom)];
    }
    if (left < right && (left < -SLACK || right > innerWidth + SLACK)) faults.add(`Off the page: ${name({ node })}`);
    return { node, left, right, top, bottom };
  }

  const lines = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const parent = node.parentElement;
    if (!/[^\s\u200b]/.test(node.data) || parent.closest(EXEMPT) || !parent.checkVisibility({ visibilityProperty: true })) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    for (const line of range.getClientRects()) if (line.width && line.height) lines.push(visiblePart(node, line));
  }

  for (const [k, a] of lines.entries()) {
    for (const b of lines.slice(k + 1)) {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (a.node === b.node || down <= SLACK) continue;
      // Two numbers on an axis need a gap, or they read as one.
      const [tickA, tickB] = [a, b].map(({ node }) => node.parentElement.closest(".xtick, .ticks > *"));
      const allowed = tickA && tickB && tickA !== tickB ? -2 : SLACK;
      if (across > allowed) faults.add(`${name(a)} runs into ${name(b)}`);
    }
  }
  return [...faults];
}
