// Small conveniences for every page. Each page also works without them.

// data-poll="URL": fetch the URL every second, and put the answer's element of the same id in this one's place.
// Once the answer no longer asks to be polled, the work has ended, so show the page afresh.
async function poll(element) {
  await new Promise((resolve) => setTimeout(resolve, 700));
  const response = await fetch(element.dataset.poll || location.href, { headers: { "X-Poll": "1" } }).catch(() => null);
  if (!response || response.status >= 500) return poll(element);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(element.id);
  if (!fresh?.hasAttribute("data-poll")) return location.reload();
  if (element.innerHTML !== fresh.innerHTML) element.replaceChildren(...fresh.childNodes);
  return poll(element);
}
document.querySelectorAll("[data-poll]").forEach(poll);

// data-confirm="Question?" on a form or its button.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm || event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A table that scrolls sideways must be reachable by keyboard.
const scrollers = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
    else target.removeAttribute("tabindex");
  }
});
document.querySelectorAll(".scroll, pre").forEach((element) => scrollers.observe(element));
