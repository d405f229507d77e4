// The keyboard: a way past the sidebar, arrow keys among links, and a focus that outlives a redraw.

const GROUPS = ".hd-cases, .hd-strip, .hd-plot, .hd-matrix, .hd-table, .hd-tabs, .hd-views, .hd-stops";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const focusPage = () => document.querySelector(".hd-tabs [aria-current]")?.focus();

function middle(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

// To the nearest link in that direction; one that is in line counts as nearer.
function moveWithArrows(event) {
  const group = event.target.matches("a") && event.target.closest(GROUPS);
  if (!group || !ARROWS[event.key] || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const [[right, down], [fromX, fromY]] = [ARROWS[event.key], middle(event.target)];
  const distance = (link) => {
    const [x, y] = middle(link);
    const [along, aside] = [(x - fromX) * right + (y - fromY) * down, Math.abs(right ? y - fromY : x - fromX)];
    const weight = group.matches(".hd-plot") ? 0.01 : group.matches(".hd-table") && down ? 0.3 : 50;
    return along > 0.5 && link.offsetParent ? along + weight * aside : Infinity;
  };
  const [nearest] = [...group.querySelectorAll("a[href]")]
    .map((link) => ({ link, away: distance(link) }))
    .filter(({ away }) => away < Infinity)
    .sort((a, b) => a.away - b.away);
  if (nearest) event.preventDefault(), nearest.link.focus();
}

// Following a link redraws it. The focus goes to its successor or, on another page, to the chosen case or the tab.
function keepFocus(event) {
  const link = event.key === "Enter" && event.target.closest("a[data-hd-link]");
  if (!link) return;
  const nameOf = (each) => each.getAttribute("aria-label") ?? each.textContent.replace(/ [↑↓]$/, "");
  const staysHere = link.pathname === location.pathname || link.closest(".hd-tabs");
  const restore = () => {
    const links = staysHere ? [...document.querySelectorAll("a[data-hd-link]")] : [];
    const twin = links.find((each) => each.className === link.className && nameOf(each) === nameOf(link));
    const next = twin ?? document.querySelector(".hd-case[aria-current]") ?? document.querySelector(".hd-tabs [aria-current]");
    if (document.activeElement === document.body || document.activeElement === given) (given = next)?.focus({ preventScroll: true });
  };
  let given;
  const watcher = new MutationObserver(restore);
  watcher.observe(document.body, { childList: true, subtree: true });
  for (const name of ["keydown", "pointerdown"]) addEventListener(name, () => watcher.disconnect(), { once: true, capture: true });
}

if (!document.querySelector(".hd-skip")) {
  const skip = Object.assign(document.createElement("a"), { className: "hd-skip", href: "#root", textContent: "Skip to the page" });
  skip.onclick = (event) => (event.preventDefault(), focusPage());
  document.body.prepend(skip);
  document.addEventListener("keydown", (event) => (moveWithArrows(event), keepFocus(event)));
}
