// Says plainly that the server is out of reach, in place of Streamlit's dialogs, which are meant for its developers.

const OFFLINE_AFTER_MS = 2000;
const OFFLINE = "The dashboard's server is not answering, so nothing can be saved. This page carries on when it is back.";
const STREAMLITS_TITLES = /^(Connection error|Page not found)/;

function closeStreamlitsDialogs() {
  for (const dialog of document.querySelectorAll('[data-testid="stDialog"]')) {
    if (!STREAMLITS_TITLES.test(dialog.textContent)) continue;
    dialog.hidden = true;
    dialog.querySelector('button[aria-label="Close"]')?.click();
  }
}

function watchConnection() {
  const notice = Object.assign(document.createElement("p"), { className: "hd-offline", role: "alert" });
  notice.dataset.reactAriaTopLayer = "true"; // An open dialog hides the rest of the page from screen readers.
  document.body.append(notice);
  let connectedAt = Date.now();
  setInterval(() => {
    if (document.querySelector('[data-test-connection-state="CONNECTED"]')) connectedAt = Date.now();
    const text = Date.now() - connectedAt > OFFLINE_AFTER_MS ? OFFLINE : "";
    if (notice.textContent !== text) notice.textContent = text;
  }, 500);
  new MutationObserver(closeStreamlitsDialogs).observe(document.body, { childList: true, subtree: true });
  closeStreamlitsDialogs();
}

if (!document.querySelector(".hd-offline")) watchConnection();
