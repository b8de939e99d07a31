// Hovering over a chart of cases names the case, and dragging across a stretch lists its cases.
const WINDOW = 250;

for (const plot of document.querySelectorAll(".plot[data-cases]")) {
  const image = plot.querySelector("img");
  const [low, high] = plot.dataset.range.split(" ").map(Number);
  const [tip, stretch] = ["tip", "stretch"].map((className) =>
    plot.appendChild(Object.assign(document.createElement("div"), { className, hidden: true })),
  );
  const windows = new Map();
  let start = null;
  let latest = null;

  const locate = (event) => {
    const box = image.getBoundingClientRect();
    const edges = image.currentSrc.endsWith("narrow") ? plot.dataset.narrowEdges : plot.dataset.edges;
    const [left, right] = edges.split(" ").map((edge) => edge * box.width);
    const x = Math.min(Math.max(event.clientX - box.left, left), right);
    return { x, position: Math.max(1, Math.ceil(low + ((high - low) * (x - left)) / (right - left))) };
  };
  const labelOf = async (position) => {
    const first = position - ((position - 1) % WINDOW);
    const url = `${plot.dataset.points}&first=${first}&last=${first + WINDOW - 1}`;
    if (!windows.has(first)) windows.set(first, fetch(url).then((answer) => answer.json()).catch(() => ({})));
    return (await windows.get(first)).labels?.[position - first];
  };
  const hide = () => {
    start = latest = null;
    tip.hidden = stretch.hidden = true;
  };

  plot.addEventListener("pointermove", async (event) => {
    const here = (latest = locate(event));
    const from = Math.min(here.x, start?.x ?? here.x);
    Object.assign(stretch.style, { left: `${from}px`, width: `${Math.abs(here.x - (start?.x ?? here.x))}px` });
    stretch.hidden = false;
    // Wait for the pointer to rest before asking about cases that are not yet here.
    if (!start && !windows.has(here.position - ((here.position - 1) % WINDOW))) {
      await new Promise((resolve) => setTimeout(resolve, 80));
    }
    if (here !== latest) return;
    const ends = start && [start.position, here.position].sort((a, b) => a - b);
    const label = ends ? `Cases ${ends.join(" to ")}` : await labelOf(here.position);
    if (here !== latest) return;
    tip.textContent = label ?? "";
    tip.hidden = !label;
    tip.style.left = `${here.x > plot.clientWidth / 2 ? Math.max(0, here.x - tip.offsetWidth - 8) : here.x + 8}px`;
  });
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    start = locate(event);
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointerup", (event) => {
    const end = locate(event);
    if (start && Math.abs(end.x - start.x) > 4) {
      const [first, last] = [start.position, end.position].sort((a, b) => a - b);
      location.assign(`${plot.dataset.cases}&first=${first}&last=${last}`);
    }
    start = null;
  });
  plot.addEventListener("pointerleave", hide);
  plot.addEventListener("pointercancel", hide);
  document.addEventListener("keydown", (event) => event.key === "Escape" && hide());
}
