// Keeps the first screen in front until Streamlit has drawn the same page behind it, and then hands over.
// It follows reveal.js, whose functions it uses on its own pane.

const firstScreen = document.currentScript.parentElement;
const live = document.getElementById("root");
const PANE = '[data-testid="stMain"]';
const LONGEST_WAIT_FOR_PARTS_MS = 3000;
const LONGEST_WAIT_FOR_CODE_MS = 30000;

const mainPane = () => firstScreen.querySelector(PANE);
const scrolling = { timer: null };
let hasActed = false;
let isPressed = false;
let finishedAt = null;

function dataOf(component) {
  return JSON.parse(firstScreen.querySelector(`[data-component="${component}"]`)?.value ?? "null");
}

// To where the live page's components will scroll.
function scrollToChosen() {
  if (hasActed || finishedAt || !firstScreen.isConnected) return;
  const container = dataOf("streamlit_extras.scroll_to_element");
  if (container) firstScreen.querySelector(`.${container.class_name}`).scrollIntoView();
  const target = dataOf("holodeck_revealer");
  if (target) reveal(target);
  stopRevealing();
}

// Links are plain links here. Only a table's row needs help, until frame.js has arrived.
function followRow(event) {
  if (event.target.closest("a") || "hdListens" in document.body.dataset) return;
  event.target.closest("tr")?.querySelector("[data-hd-row]")?.click();
}

// Streamlit fetches the code of each kind of element as it is first needed. A chart's space is kept for it.
function isFetchingCode() {
  const loading = [...live.querySelectorAll('[data-testid="stSkeleton"]')];
  return loading.some((each) => !each.closest('[class*="st-key-chart-"]'));
}

// Some may never come, if a new run has changed the page.
function hasAllParts() {
  const count = (root) => root.querySelectorAll(".hd:not(form)").length;
  return count(live) >= count(firstScreen) && "hdListens" in document.body.dataset;
}

function isLiveReady() {
  if (live.querySelector('[data-test-script-state="notRunning"] [data-testid="stElementContainer"]')) finishedAt ??= Date.now();
  if (!finishedAt) return false;
  const waited = Date.now() - finishedAt;
  if (isFetchingCode()) return waited > LONGEST_WAIT_FOR_CODE_MS;
  return hasAllParts() || waited > LONGEST_WAIT_FOR_PARTS_MS;
}

// Each is paired with its twin on the live page, unless a new run has changed the page in between.
function twins(selector) {
  const [before, after] = [firstScreen, live].map((root) => [...root.querySelectorAll(`.hd:not(form) :is(${selector})`)]);
  return before.length === after.length ? before.map((each, at) => [each, after[at]]) : [];
}

function handOver() {
  for (const [before, after] of twins("details")) after.open = before.open;
  for (const [before, after] of twins(".hd-collapse")) after.checked = before.checked;
  for (const [before, after] of twins(".hd-scroll, pre")) after.scrollTo(before.scrollLeft, before.scrollTop);
  const focused = twins("a, summary, .hd-scroll").find(([before]) => before === document.activeElement);
  const top = mainPane().scrollTop;
  leave();
  live.querySelector(PANE)?.scrollTo({ top, behavior: "instant" });
  if (hasActed) window.holodeckHoldScroll?.(top); // The live page may be about to scroll to the chosen case.
  focused?.[1].focus({ preventScroll: true });
}

function leave() {
  clearInterval(watching);
  firstScreen.remove();
  live.inert = false;
}

live.inert = true;
scrollToChosen();
document.fonts.ready.then(scrollToChosen);
firstScreen.addEventListener("click", followRow);
for (const type of ["wheel", "touchstart", "pointerdown", "keydown"]) {
  addEventListener(type, () => (hasActed = true), { capture: true, passive: true, once: true });
}
// A click would be lost if its link were replaced between the press and the release.
firstScreen.addEventListener("pointerdown", (event) => (isPressed = event.button === 0));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(() => (isPressed = false)));
// Once frame.js has arrived, a link moves the live page and not this one.
addEventListener("popstate", () => "hdListens" in document.body.dataset && leave());
const watching = setInterval(() => {
  if (!firstScreen.isConnected) leave();
  else if (!isPressed && isLiveReady()) handOver();
}, 20);
