// Opens a turn, tool call or span, and brings it into view.

const revealing = (window.holodeckRevealing ??= { timer: null, clicked: null });
const BELOW_THE_BARS = 96;

const findAnchor = (anchor) => mainPane().querySelector(`#${CSS.escape(anchor)}`);

function openAround(target) {
  for (let each = target; each; each = each.parentElement) {
    if (each.matches("details")) each.open = true;
    if (each.matches(".hd-inside")) each.parentElement.querySelector(":scope > .hd-collapse:checked")?.click();
  }
}

function mark(target) {
  for (const each of mainPane().querySelectorAll(".hd-wanted")) each.classList.remove("hd-wanted");
  target.classList.add("hd-wanted");
  // The link that led here may be gone, and Tab would then start again from the top of the page.
  if (document.activeElement === document.body) target.previousElementSibling?.focus({ preventScroll: true });
}

// It moves the page no further than it must, unless the target is to be at the top.
function bringIntoView(target, isToTop) {
  const { top, height } = target.parentElement.getBoundingClientRect();
  const lowest = innerHeight - Math.min(height, innerHeight / 3);
  if (isToTop || top < BELOW_THE_BARS) mainPane().scrollBy(0, top - BELOW_THE_BARS);
  else if (top > lowest) mainPane().scrollBy(0, top - lowest);
}

const stopRevealing = () => clearInterval(revealing.timer);

// For a click on a link whose target is on the page already.
function revealNow(anchor) {
  const target = (revealing.clicked = findAnchor(anchor));
  if (!target) return;
  openAround(target);
  mark(target);
  bringIntoView(target, target.matches(".hd-said"));
}

// The page arrives piece by piece, so the target is placed again if it moves, until the visitor does something.
function reveal({ anchor, isNamed, scrolls }) {
  stopRevealing();
  const isGoingBack = Boolean(scrolling.timer);
  const giveUpAt = Date.now() + 5000;
  let placed = {};
  const place = () => {
    const target = findAnchor(anchor);
    if (Date.now() > giveUpAt) stopRevealing();
    if (!target || target === revealing.clicked) return;
    if (target !== placed.target) openAround(target);
    if (target !== placed.target && isNamed) mark(target);
    const offset = Math.round(target.getBoundingClientRect().top + mainPane().scrollTop);
    const hasMoved = target !== placed.target || Math.abs(offset - placed.offset) > 1;
    placed = { target, offset };
    if (!hasMoved || !scrolls || isGoingBack) return;
    if (!isNamed) mainPane().querySelector(".st-key-detail").scrollIntoView();
    bringIntoView(target, isNamed && target.matches(".hd-said"));
  };
  revealing.timer = setInterval(place, 50);
  place();
}
