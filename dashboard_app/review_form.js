// The review form. With `data.keys`, it is worked from the keyboard: each key scores the first open criterion.

const PAUSE_MS = 700;
const ANSWER_MS = 5000;
const NO_ANSWER = "The server has not answered, so this may not be saved. Your draft stays in this tab.";

export default function ({ data, parentElement, setTriggerValue }) {
  if (data.name) document.cookie = `${data.cookie}=${encodeURIComponent(data.name)}; path=/; max-age=31536000; samesite=lax`;
  // The server answers each save and skip with a receipt. A draft stays until one says that it is saved.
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
  point(isNew ? groups.findIndex((group) => draft && !group.querySelector(":checked")) : form.at);

  // Keys typed while the next attempt loads are dropped, and so is the rest of that burst:
  // its later keys would score the wrong criteria.
  const isDeaf = () => Date.now() < form.sentUntil || Date.now() < window.holodeckDroppedAt + PAUSE_MS;
  const send = (action) => {
    const picks = groups.map((group) => group.querySelector(":checked")?.value ?? null);
    clearTimeout(window.holodeckNoAnswer);
    window.holodeckNoAnswer = setTimeout(tell, ANSWER_MS, NO_ANSWER);
    setTriggerValue("sent", { action, picks, note: note.value });
    if (data.keys && (action === "skip" || note.value || picks.some(Boolean))) {
      form.sentUntil = Date.now() + ANSWER_MS;
      form.animate([{ opacity: 0.4 }, { opacity: 0.4 }], ANSWER_MS);
    }
  };
  form.onsubmit = (event) => (event.preventDefault(), send("save"));
  form.onclick = (event) => {
    // The second click of a double click would land on the next attempt.
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
    else if (event.target.closest("[data-skip]")) send("skip");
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
    const isTyping = event.target.closest("input:not([type=radio]), textarea, [contenteditable], [role=spinbutton]");
    const isPressing = event.key === "Enter" && event.target.closest("a, button, summary");
    if (!data.keys || isTyping || isPressing || event.ctrlKey || event.metaKey || event.repeat) return;
    if (event.key.length > 1 && !["Enter", "Backspace"].includes(event.key)) return;
    const radio = [...groups[form.at].querySelectorAll("input")].find((input) => input.dataset.key === event.key);
    const actions = {
      Enter: () => send("save"),
      s: () => send("skip"),
      "/": () => note.focus(),
      Backspace: () => point(form.at - 1),
    };
    if (isDeaf()) {
      window.holodeckDroppedAt = Date.now();
      tell("Those keys came before this attempt was on screen, and were ignored. Pause, then type again.");
    } else if (radio) (radio.checked = true), point(form.at + 1), keepDraft();
    else if (actions[event.key]) actions[event.key]();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.removeEventListener("keydown", window.holodeckKeys, true);
  document.addEventListener("keydown", (window.holodeckKeys = onKey), true);
}
