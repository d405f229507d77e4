// Keeps a copy of Customize's draft in this tab, and hands it back to a server that has lost it.
// Beside it go what the server may not have heard of yet: the grid's layout, and text that is being typed.

const PARTS = ["draft", "layout", "typed"];
const WIDGET = "st-key-tile-form-";

export default function ({ data, setTriggerValue }) {
  const read = (part) => JSON.parse(sessionStorage.getItem(`${data.storage}-${part}`));
  const write = (part, value) => sessionStorage.setItem(`${data.storage}-${part}`, JSON.stringify(value));
  if (data.draft) {
    write("draft", JSON.parse(data.draft));
  } else if (!data.isLost) {
    PARTS.forEach((part) => sessionStorage.removeItem(`${data.storage}-${part}`));
  } else if (read("draft")) {
    setTriggerValue("backup", JSON.stringify(Object.fromEntries(PARTS.map((part) => [part, read(part)]))));
  }

  const keepTyped = ({ target }) => {
    const widget = target.closest('[data-testid="stTextInput"], [data-testid="stTextArea"]')?.closest(`[class*="${WIDGET}"]`);
    const name = [...(widget?.classList ?? [])].find((each) => each.startsWith(WIDGET));
    if (name) write("typed", { ...read("typed"), [name.replace("st-key-", "")]: target.value });
  };
  document.removeEventListener("input", window.holodeckKeepTyped);
  document.addEventListener("input", (window.holodeckKeepTyped = keepTyped));
}
