// The review form. With `data.keys`, it is worked from the keyboard: each key scores the first open criterion.

const PAUSE_MS = 700;
const ANSWER_MS = 5000;
const NEXT_DIGIT_MS = 1000;
const NO_ANSWER = "The server has not answered, so this may not be saved. Your draft stays in this tab.";

// A picker keeps the focus after a choice. Only one that is open, or that Tab has just reached, is being typed in.
function isTypingIn(target) {
  if (target.matches("[role=combobox]")) return target.ariaExpanded === "true" || target === window.holodeckTabbedTo;
  return Boolean(target.closest("input:not([type=radio], [type=checkbox], [type=range]), textarea, [contenteditable], [role=spinbutton]"));
}

if (!("holodeckTabbedTo" in window)) {
  window.holodeckTabbedTo = null;
  addEventListener("pointerdown", () => (window.holodeckTabbedTo = null), true);
  addEventListener("keyup", (event) => {
    if (event.key === "Tab") window.holodeckTabbedTo = event.target;
    if (event.key === "Enter" || event.key === "Escape") window.holodeckTabbedTo = null;
  }, true);
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (data.name) document.cookie = `${data.cookie}=${encodeURIComponent(data.name)}; path=/; max-age=31536000; samesite=lax`;
  // The server answers each button with a receipt. A draft stays until one says that it is saved.
  const isAnswered = data.receipt && data.receipt.id !== window.holodeckReceipt;
  if (isAnswered) {
    window.holodeckReceipt = data.receipt.id;
    clearTimeout(window.holodeckNoAnswer);
    if (data.receipt.saved) sessionStorage.removeItem(data.receipt.saved);
  }
  // Streamlit calls this on every rerun, and what is half filled in must stay.
  const isNew = parentElement.shown !== data.html;
  if (isNew) {
    parentElement.shown = data.html;
    const holder = parentElement.querySelector("[data-holder]") ?? parentElement.appendChild(document.createElement("div"));
    holder.dataset.holder = "";
    holder.innerHTML = data.html;
  }
  const form = parentElement.querySelector("form");
  const groups = [...form.querySelectorAll("fieldset")];
  const radios = [...form.querySelectorAll("input")];
  const note = form.querySelector("textarea");
  const tell = (text) => (form.querySelector("[role=status]").textContent = text);
  if (isAnswered) tell("");
  const point = (at) => {
    clearTimeout(form.nextDigit);
    form.typed = "";
    form.at = Math.max(0, Math.min(at, groups.length - 1));
    groups.forEach((group, index) => group.classList.toggle("hd-at", data.keys && index === form.at));
  };
  const keepDraft = () => {
    const picks = radios.filter((radio) => radio.checked).map((radio) => radio.dataset.pick);
    sessionStorage.setItem(data.draft, JSON.stringify({ picks, note: note.value }));
    tell("");
  };
  const draft = isNew && JSON.parse(sessionStorage.getItem(data.draft));
  if (draft) {
    radios.forEach((radio) => (radio.checked = draft.picks.includes(radio.dataset.pick)));
    note.value = draft.note;
  }
  if (isNew) point(groups.findIndex((group) => draft && !group.querySelector(":checked")));

  // Picks by what has been typed. While a further digit could follow, as 2 can follow 1, the mark waits a moment.
  const score = (key) => {
    const typed = form.typed + key;
    const fitting = [...groups[form.at].querySelectorAll("input")].filter((radio) => radio.dataset.key.startsWith(typed));
    if (!fitting.length) {
      if (!form.typed) return false;
      point(form.at + Boolean(groups[form.at].querySelector(":checked")));
      return score(key);
    }
    const exact = fitting.find((radio) => radio.dataset.key === typed);
    if (exact) {
      exact.checked = true;
      keepDraft();
    }
    if (exact && fitting.length === 1) {
      point(form.at + 1);
    } else {
      point(form.at);
      form.typed = typed;
      form.nextDigit = setTimeout(point, NEXT_DIGIT_MS, form.at + Boolean(exact));
    }
    return true;
  };

  // Keys typed while the next attempt loads are dropped, and so is the rest of that burst:
  // its later keys would score the wrong criteria.
  const isDeaf = () => Date.now() < form.sentUntil || Date.now() < window.holodeckDroppedAt + PAUSE_MS;
  const send = (action) => {
    if (form.querySelector(`[data-action=${action}]:disabled`)) return;
    const picks = groups.map((group) => group.querySelector(":checked")?.value ?? null);
    clearTimeout(window.holodeckNoAnswer);
    window.holodeckNoAnswer = setTimeout(tell, ANSWER_MS, NO_ANSWER);
    setTriggerValue("sent", { action, picks, note: note.value });
    if (data.keys && (action !== "save" || note.value || picks.some(Boolean))) {
      form.sentUntil = Date.now() + ANSWER_MS;
      form.animate([{ opacity: 0.4 }, { opacity: 0.4 }], ANSWER_MS);
    }
  };
  form.onsubmit = (event) => (event.preventDefault(), send("save"));
  form.onclick = (event) => {
    // The second click of a double click would land on the next attempt.
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
    else if (event.target.dataset.action) send(event.target.dataset.action);
  };
  form.oninput = keepDraft;
  form.onchange = (event) => event.target.type === "radio" && point(groups.indexOf(event.target.closest("fieldset")) + 1);

  const onKey = (event) => {
    if (!form.isConnected || event.altKey) return;
    if (event.target === note) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send("save");
      if (event.key === "Escape") note.blur();
      return;
    }
    if (!data.keys || event.target.closest("[role=dialog]")) return;
    if (event.key === "Enter" && event.target.closest(".st-key-reviewer-input")) setTimeout(() => form.focus());
    // The tab of this very page leads nowhere, so Enter on it saves.
    const isPressing = event.key === "Enter" && event.target.closest("a:not([aria-current=page]), button, summary");
    if (isTypingIn(event.target) || isPressing || event.ctrlKey || event.metaKey || event.repeat) return;
    if (event.key.length > 1 && !["Enter", "Backspace"].includes(event.key)) return;
    const actions = {
      Enter: () => send("save"),
      s: () => send("skip"),
      p: () => send("previous"),
      "/": () => note.focus(),
      Backspace: () => point(form.at - !form.typed),
    };
    if (isDeaf()) {
      window.holodeckDroppedAt = Date.now();
      tell("Those keys came before this attempt was on screen, and were ignored. Pause, then type again.");
    } else if (event.key === " " && form.typed) {
      point(form.at + 1);
    } else if (actions[event.key]) {
      actions[event.key]();
    } else if (score(event.key === "t" ? "10" : event.key)) {
      form.focus({ preventScroll: true }); // So that Enter now saves, wherever the focus was.
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.removeEventListener("keydown", window.holodeckKeys, true);
  document.addEventListener("keydown", (window.holodeckKeys = onKey), true);
}
