// Follows the dashboard's own links without a page load, and copies the link to the current view.

function follow(url) {
  const isNewPage = new URL(url).pathname !== location.pathname;
  // Streamlit goes blank if a timed fragment's drawing arrives after its page has been left.
  if (isNewPage && document.querySelector('body:has([data-test-script-state]:not([data-test-script-state="notRunning"])) .st-key-ticking')) {
    return void setTimeout(follow, 30, url);
  }
  stopRestoring();
  if (url !== location.href) history.pushState({}, "", url);
  // Streamlit reads the page and the query from the address when the history changes.
  dispatchEvent(new PopStateEvent("popstate", { state: {} }));
  if (isNewPage) mainPane()?.scrollTo(0, 0);
}

function openText(key) {
  const url = new URL(location.href);
  url.searchParams.set("text", key);
  follow(url.href);
}

const mainPane = () => document.querySelector('[data-testid="stMain"]');

// The browser restores only the window's scroll position, and here it is a pane that scrolls.
const scrolling = (window.holodeckScrolling ??= { positions: new Map(), timer: null });

function viewName() {
  const query = new URLSearchParams(location.search);
  query.sort();
  return `${location.pathname}?${query}`;
}

function rememberScroll(event) {
  if (event.target === mainPane() && !scrolling.timer) scrolling.positions.set(viewName(), event.target.scrollTop);
}

function restoreScroll(event) {
  if (event.isTrusted) holdScroll(scrolling.positions.get(viewName()) ?? 0);
}

// The page arrives piece by piece, so the position is held until it has been still for a moment.
function holdScroll(top) {
  stopRestoring();
  const giveUpAt = Date.now() + 10000;
  let busyAt = Date.now();
  scrolling.timer = setInterval(() => {
    const pane = mainPane();
    const isDrawn = document.querySelector('[data-test-script-state="notRunning"]');
    if (!isDrawn || Math.abs(pane.scrollTop - top) > 1) busyAt = Date.now();
    pane?.scrollTo({ top, behavior: "instant" });
    if (Date.now() > Math.min(busyAt + 1000, giveUpAt)) stopRestoring();
  }, 50);
}

function stopRestoring() {
  clearInterval(scrolling.timer);
  scrolling.timer = null;
}

// Streamlit takes a typed date only when the focus moves from its field to something else.
function commitDate(event) {
  const widget = event.target.closest?.('[data-testid="stDateInput"]');
  if (event.key !== "Enter" || !widget || event.target.role !== "spinbutton") return;
  widget.tabIndex = -1;
  widget.focus();
}

// A page that was opened on the latest runs names them in its address, which is no step for Back to undo.
function foldPinning() {
  const push = history.pushState.bind(history);
  let hasActed = false;
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (hasActed = true), true);
  history.pushState = (state, title, url) => {
    const isFolded = onlyNamesRuns(new URL(url, location.href), hasActed);
    hasActed = false;
    if (isFolded) history.replaceState(state, title, url);
    else push(state, title, url);
  };
}

// Someone picks one side at a time, so two that come together are the page's own doing.
function onlyNamesRuns(next, hasActed) {
  const present = new URLSearchParams(location.search);
  const added = ["base", "new", "run"].filter((name) => next.searchParams.has(name) && !present.has(name));
  if (next.pathname !== location.pathname || added.length < (hasActed ? 2 : 1)) return false;
  const rest = new URLSearchParams(next.search);
  for (const name of added) rest.delete(name);
  rest.sort();
  present.sort();
  return String(rest) === String(present);
}

function addListeners() {
  foldPinning();
  addEventListener("keydown", commitDate, true);
  addEventListener("scroll", rememberScroll, true);
  addEventListener("popstate", restoreScroll);
  for (const type of ["wheel", "touchstart", "pointerdown", "keydown"]) {
    addEventListener(type, stopRestoring, { capture: true, passive: true });
    addEventListener(type, stopRevealing, { capture: true, passive: true });
  }
  return true;
}

// Dialogs and popovers are drawn outside the element on which Streamlit sets light or dark.
function spreadTheme() {
  const app = document.querySelector(".stApp");
  if (app) document.body.style.colorScheme = getComputedStyle(app).colorScheme;
}

function teamLink({ teamUrl, hasProxy, agent }) {
  // A visitor who came over the network already knows an address that works from there.
  const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  const base = ((isLocal || hasProxy) && teamUrl) || location.origin;
  const url = new URL(`${base}/${location.pathname.split("/").pop()}${location.search}`);
  if (agent && !url.searchParams.has("agent")) url.searchParams.set("agent", agent);
  return url.href;
}

// The server closes the socket of a revoked key. What is on screen must go too.
async function leaveIfRevoked() {
  if (document.querySelector('[data-test-connection-state="CONNECTED"]')) return;
  const reply = await fetch(location.href, { method: "HEAD", cache: "no-store" }).catch(() => null);
  if (reply?.status === 401) location.reload();
}

// navigator.clipboard exists only on HTTPS and localhost; the copy command works on plain HTTP too.
function copy(text, button) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("copy", fill, true);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", fill, true);
  if (!isCopied) return prompt("Copy this:", text);
  button.dataset.title ??= button.textContent;
  button.textContent = "✓ Copied";
  setTimeout(() => (button.textContent = button.dataset.title), 2000);
}

export default function ({ data }) {
  const onClick = (event) => {
    spreadTheme();
    const button = event.target.closest("[data-hd-copy]");
    if (button) return copy(decodeURIComponent(button.dataset.hdCopy) || teamLink(data), button);
    const fold = event.target.closest("[data-hd-text]");
    if (fold) return openText(fold.dataset.hdText);
    const link = event.target.closest("a") ?? event.target.closest("tr")?.querySelector("[data-hd-row]");
    const wantsNewTab = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link?.matches("[data-hd-link], [data-hd-to]") || wantsNewTab) return;
    event.preventDefault();
    if (link.hasAttribute("data-hd-link")) follow(link.href);
    revealNow(link.dataset.hdTo);
  };
  window.holodeckFollow = follow;
  window.holodeckHoldScroll = holdScroll;
  window.holodeckReveal ??= reveal;
  window.holodeckListens ??= addListeners();
  window.holodeckWatch ??= setInterval(() => (spreadTheme(), leaveIfRevoked()), 500);
  // One listener, however often Streamlit mounts this.
  document.removeEventListener("click", window.holodeckClick);
  document.addEventListener("click", (window.holodeckClick = onClick));
  document.body.dataset.hdListens = "";
}
