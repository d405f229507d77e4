// The grid of Customize. Moves happen here at once, and the whole layout is sent after each, so none can be lost.

const EDGE_PX = 60;

export default function ({ data, parentElement, setStateValue, setTriggerValue }) {
  const holder = parentElement.querySelector("[data-holder]") ?? parentElement.appendChild(document.createElement("div"));
  holder.dataset.holder = "";
  const groups = () => [...holder.querySelectorAll(".hd-group")];
  const tilesIn = (within) => [...within.querySelectorAll(".hd-tile")];
  const gridOf = (group) => group.querySelector(".hd-tiles");
  const send = () => {
    clearTimeout(holder.pause); // Sent just after a click on Save, it would make Streamlit drop that click.
    holder.isChanged = true;
    const layout = groups().map((group) => ({
      title: group.querySelector("input").value,
      tiles: tilesIn(group).map((tile) => ({ id: tile.dataset.id, width: tile.dataset.width ?? null })),
    }));
    const sent = { draft: data.draft, seen: [...holder.seen], groups: layout };
    sessionStorage.setItem(`${data.storage}-layout`, JSON.stringify(sent)); // See draft_backup.js.
    setStateValue("layout", sent);
  };
  const redraw = () => {
    const fresh = Object.assign(document.createElement("div"), { innerHTML: data.html });
    const isNew = holder.draft !== data.draft;
    if (isNew) holder.replaceChildren(...fresh.cloneNode(true).children), (holder.seen = new Set());
    // Only the tiles' contents come from the server. The order, the titles and the focus stay as they are here.
    [...fresh.querySelectorAll(".hd-group")].forEach((group, at) => {
      for (const tile of tilesIn(group)) {
        const old = tilesIn(holder).find((each) => each.dataset.id === tile.dataset.id);
        const action = old?.contains(document.activeElement) && document.activeElement.dataset.do;
        if (old?.dataset.width) resize(tile, old.dataset.width);
        if (old) old.replaceWith(tile);
        else if (!holder.seen.has(tile.dataset.id)) gridOf(groups()[at] ?? groups().at(-1)).append(tile);
        holder.seen.add(tile.dataset.id);
        if (action) tile.querySelector(`[data-do=${action}]`)?.focus();
        if (!isNew && tile.dataset.id === data.edited) setTimeout(() => tile.querySelector("[data-do=edit]")?.focus(), 200);
      }
    });
    Object.assign(holder, { draft: data.draft, version: data.version });
  };
  const resize = (tile, width) => {
    tile.className = `hd-tile hd-span-${(tile.dataset.width = width)}`;
    tile.querySelector("select").value = width;
  };
  if (holder.draft !== data.draft || holder.version !== data.version) redraw();
  window.onbeforeunload = (event) => void (holder.isConnected && (data.version || holder.isChanged) && event.preventDefault());
  const moved = (tile) => {
    const group = tile.closest(".hd-group");
    const place = `${tilesIn(group).indexOf(tile) + 1} of ${tilesIn(group).length}`;
    holder.querySelector("[aria-live]").textContent = `Tile ${place}, in group ${groups().indexOf(group) + 1}`;
    tile.querySelector("[data-do=grip]").focus();
    send();
  };

  holder.onclick = ({ target }) => {
    const action = target.dataset.do;
    const [tile, group] = [target.closest(".hd-tile"), target.closest(".hd-group")];
    const at = groups().indexOf(group);
    const neighbour = groups()[at - 1] ?? groups()[at + 1];
    if (action === "add" || action === "edit") return setTriggerValue("open", { group: at, tile: tile?.dataset.id ?? null });
    if (action === "group") {
      target.parentElement.before(holder.querySelector("template").content.cloneNode(true));
      groups().at(-1).querySelector("input").focus();
    } else if (action === "remove") tile.remove(), group.querySelector("[data-do=add]").focus();
    else if (action === "up") groups()[at - 1]?.before(group), target.focus();
    else if (action === "down") groups()[at + 1]?.after(group), target.focus();
    else if (action !== "ungroup") return;
    else if (!neighbour) group.querySelector("input").value = "";
    else gridOf(neighbour)[at ? "append" : "prepend"](...tilesIn(group)), group.remove();
    send();
  };

  holder.onchange = ({ target }) => {
    const tile = target.closest(".hd-tile");
    if (tile) resize(tile, target.value);
    send();
  };
  holder.oninput = () => (clearTimeout(holder.pause), (holder.pause = setTimeout(send, 300)));

  holder.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step || event.target.dataset.do !== "grip") return;
    event.preventDefault();
    const tile = event.target.closest(".hd-tile");
    const beside = step < 0 ? tile.previousElementSibling : tile.nextElementSibling;
    const nextGroup = groups()[groups().indexOf(tile.closest(".hd-group")) + step];
    if (beside) beside[step < 0 ? "before" : "after"](tile);
    else if (nextGroup) gridOf(nextGroup)[step < 0 ? "append" : "prepend"](tile);
    moved(tile);
  };

  // Pointer events, since a touch screen sends no drag events. A tile takes the place of the one that it is dropped on.
  holder.onpointerdown = (down) => {
    const grip = down.target;
    if (grip.dataset.do !== "grip" || down.button) return;
    const [tile, page] = [grip.closest(".hd-tile"), grip.closest('[data-testid="stMain"]')];
    const startedAt = page.scrollTop;
    let [pointer, target] = [down, null];
    const follow = () => {
      tile.style.translate = `${pointer.clientX - down.clientX}px ${pointer.clientY - down.clientY + page.scrollTop - startedAt}px`;
      const under = document.elementsFromPoint(pointer.clientX, pointer.clientY).filter((each) => each !== tile);
      target?.classList.remove("hd-target");
      target = under.find((each) => each.matches(".hd-editor .hd-tile")) ?? under.find((each) => each.matches(".hd-editor .hd-tiles"));
      if (target === tile.parentElement && Math.hypot(...tile.style.translate.split(" ").map(parseFloat)) < tile.offsetWidth) target = null;
      target?.classList.add("hd-target");
    };
    const scrolling = setInterval(() => {
      const pull = pointer.clientY < 2 * EDGE_PX ? -1 : pointer.clientY > innerHeight - EDGE_PX ? 1 : 0;
      if (pull && pointer !== down) page.scrollBy(0, 14 * pull), follow();
    }, 16);
    tile.classList.add("hd-dragged");
    grip.setPointerCapture(down.pointerId);
    grip.onpointermove = (move) => ((pointer = move), follow());
    grip.onpointerup = grip.onpointercancel = (end) => {
      clearInterval(scrolling);
      grip.onpointermove = grip.onpointerup = grip.onpointercancel = null;
      tile.style.translate = "";
      tile.classList.remove("hd-dragged");
      target?.classList.remove("hd-target");
      if (!target || end.type === "pointercancel") return;
      const isOnward = target.parentElement === tile.parentElement && tilesIn(holder).indexOf(tile) < tilesIn(holder).indexOf(target);
      target[target.matches(".hd-tiles") ? "append" : isOnward ? "after" : "before"](tile);
      moved(tile);
    };
  };
}
