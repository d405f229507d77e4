// The review form. With `data.keys`, it is worked from the keyboard: each key scores the first open criterion.

export default function ({ data, parentElement, setTriggerValue }) {
  // Streamlit calls this on every rerun, and what is half filled in must stay.
  if (parentElement.shown !== data.html) {
    parentElement.shown = data.html;
    const holder = parentElement.querySelector("[data-holder]") ?? parentElement.appendChild(document.createElement("div"));
    holder.dataset.holder = "";
    holder.innerHTML = data.html;
    holder.querySelector("form").at = 0;
  }
  const form = parentElement.querySelector("form");
  const groups = [...form.querySelectorAll("fieldset")];
  const note = form.querySelector("textarea");
  const point = (at) => {
    form.at = Math.max(0, Math.min(at, groups.length - 1));
    groups.forEach((group, index) => group.classList.toggle("hd-at", data.keys && index === form.at));
  };
  const send = (action) => {
    const picks = groups.map((group) => group.querySelector(":checked")?.value ?? null);
    setTriggerValue("sent", { action, picks, note: note.value });
    // A fast typist's next keys are meant for the next attempt, and must not change this one.
    if (action === "skip" || note.value || picks.some(Boolean)) form.deafUntil = Date.now() + 3000;
  };
  form.onsubmit = (event) => (event.preventDefault(), send("save"));
  form.onclick = (event) => event.target.closest("[data-skip]") && send("skip");
  form.onchange = (event) => event.target.type === "radio" && point(groups.indexOf(event.target.closest("fieldset")) + 1);
  point(form.at);

  const onKey = (event) => {
    if (!form.isConnected || event.altKey || (data.keys && Date.now() < form.deafUntil)) return;
    if (event.target === note) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send("save");
      if (event.key === "Escape") note.blur();
      return;
    }
    const isTyping = event.target.closest("input:not([type=radio]), textarea, [contenteditable], [role=spinbutton]");
    const isPressing = event.key === "Enter" && event.target.closest("a, button, summary");
    if (!data.keys || isTyping || isPressing || event.ctrlKey || event.metaKey || event.repeat) return;
    const radio = [...groups[form.at].querySelectorAll("input")].find((input) => input.dataset.key === event.key);
    const actions = {
      Enter: () => send("save"),
      s: () => send("skip"),
      "/": () => note.focus(),
      Backspace: () => point(form.at - 1),
    };
    if (radio) (radio.checked = true), point(form.at + 1);
    else if (actions[event.key]) actions[event.key]();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.removeEventListener("keydown", window.holodeckKeys, true);
  document.addEventListener("keydown", (window.holodeckKeys = onKey), true);
}
