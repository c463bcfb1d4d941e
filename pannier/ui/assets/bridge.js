// Gives the page's plain HTML buttons their effect. One listener serves them all, where a Streamlit widget for each
// would be redrawn at every click.

// Where a quick second click is meant as a second click.
const REPEATABLE = "[data-action=switch], [data-sort], .stNumberInput button";

const find = (selector) => document.querySelector(selector);
const openDialog = () => find(".stDialog [role=dialog]");

async function copy(button) {
  const text = button.dataset.copy ? decodeURIComponent(button.dataset.copy) : button.previousSibling?.textContent ?? "";
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // A shared link is plain HTTP, where browsers withhold the clipboard API.
    const box = Object.assign(document.createElement("textarea"), { value: text });
    button.after(box);
    box.select();
    document.execCommand("copy");
    box.remove();
  }
  button.dataset.icon = "check";
  setTimeout(() => (button.dataset.icon = "content_copy"), 1200);
}

function addCopyButtons() {
  for (const code of document.querySelectorAll(".pn-code > pre:last-child")) {
    const button = '<button class="pn-icon" data-copy data-icon="content_copy" aria-label="Copy the code"></button>';
    code.insertAdjacentHTML("afterend", button);
  }
}

// Streamlit drops the chat's id at a change of page, and Pannier puts it back: two steps for Back to undo.
history.pushState = (state, title, address) => {
  const url = new URL(address, location);
  if (url.pathname !== location.pathname) url.search ||= location.search;
  History.prototype.pushState.call(history, state, title, url);
};

// Once the first page is drawn, so that no later click waits for a script.
setTimeout(async () => {
  for (const script of LATER_SCRIPTS) await import(new URL(script, location));
}, 1000);

function sortRows(heading) {
  const [body, sign] = [heading.closest("table").tBodies[0], heading.ariaSort === "ascending" ? -1 : 1];
  const order = (row) => Number(row.cells[heading.cellIndex].dataset.order);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((one, other) => sign * (order(one) - order(other))));
}

function guardClicks(listen) {
  listen("click", (event) => {
    const { target, detail } = event;
    const isSecond = detail > 1 && target.closest("button") && !target.closest(REPEATABLE);
    if (isSecond) event.stopPropagation();
  });
  // A slip beside a dialog that is being filled in must not close it. Escape and its own button still do.
  listen("input", ({ target }) => target.closest("[role=dialog]")?.setAttribute("data-typed", ""));
  for (const kind of ["pointerdown", "mousedown", "click"]) {
    listen(kind, (event) => {
      const typedIn = find("[data-typed]");
      if (typedIn && event.target !== typedIn && event.target.contains(typedIn)) event.stopPropagation();
    });
  }
  // A finger cannot point first, so the page must not put a button under it as it lands.
  listen("pointerover", ({ pointerType }) => (document.documentElement.dataset.pointer = pointerType));
}

function shortcut(event) {
  const { key, target, shiftKey } = event;
  const [inBox, command] = [target === chatBox(), event.ctrlKey || event.metaKey];
  if (openDialog() || event.isComposing) return null;
  if (command && shiftKey && key.toLowerCase() === "o") return () => find(".pn-new").click();
  if (command && key === "k") return () => find(".st-key-chat_search input").focus();
  if (key === "Escape" && shiftKey) return () => chatBox()?.focus();
  if (key === "Escape" && inBox && find(".pn-live")) return () => find(".pn-stop").click();
  if (key === "ArrowUp" && inBox && !target.value) {
    return () => [...document.querySelectorAll("[data-action=edit]")].at(-1)?.click();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  const list = step && target.closest(".pn-menu, .pn-chats");
  const items = list && [...list.querySelectorAll(".pn-title, .pn-item:not([hidden])")];
  return items && (() => items[items.indexOf(target) + step]?.focus());
}

export default function ({ data, setTriggerValue }) {
  const listening = new AbortController();
  const { signal } = listening;
  const listen = (kind, handle) => addEventListener(kind, handle, { capture: true, signal });
  const act = (name, target = "") => setTriggerValue("action", { name, target });
  let used = null; // the button that was last used from the keyboard, and how to find it once it has been redrawn
  let dialogWasOpen = false;

  function click({ target, detail }) {
    const button = target.closest("button[data-action], button[data-copy], button[data-menu], button[data-sort]");
    if (!detail && target.closest("[class*=st-key-approval_] button")) used = { button: target };
    if (!button) return;
    if ("copy" in button.dataset) return copy(button);
    if ("sort" in button.dataset) return sortRows(button.parentElement);
    if ("menu" in button.dataset) return openMenu(button);
    const { action, target: subject } = button.dataset;
    const place = button.closest(".pn-switcher")?.dataset.place;
    const again = place ? `[data-place=${place}] :enabled` : `[data-action=${action}][data-target="${CSS.escape(subject)}"]`;
    used = detail ? null : { button, again };
    button.closest("[popover]")?.hidePopover();
    act(action, subject);
    if (action !== "open") return;
    if (chatBox()) showDraft(chatBox(), subject);
    // On a phone, the sidebar covers the chat that was just opened, and so would the keyboard.
    if (matchMedia("(max-width: 768px)").matches) find("[data-testid=stSidebarCollapseButton] button")?.click();
    else if (document.documentElement.dataset.pointer !== "touch") chatBox()?.focus();
  }

  function keepFocus() {
    if (!used || openDialog() || (used.button.isConnected && used.button.checkVisibility())) return;
    if (document.activeElement === document.body || document.activeElement === used.button) {
      [used.again && find(used.again), chatBox()].find((one) => one?.checkVisibility())?.focus({ preventScroll: true });
    }
    used = null;
  }

  function resumeAfterDialog() {
    if (dialogWasOpen && !openDialog() && find(".pn-resume")) act("resume");
    dialogWasOpen = Boolean(openDialog());
  }

  // Dialogs stand outside the element on which Streamlit says whether the theme is light or dark.
  document.documentElement.style.colorScheme = getComputedStyle(find(".stApp")).colorScheme;

  guardClicks(listen);
  keepDrafts(listen, signal, data);
  document.addEventListener("click", click, { signal });
  listen("keydown", (event) => {
    const run = shortcut(event);
    if (!run) return;
    event.preventDefault();
    run();
  });
  const jobs = [syncBox, addCopyButtons, typesetFormulas, keepFocus, resumeAfterDialog, keepFields(listen, signal)];
  jobs.push(followChat(listen, signal), showTips(listen, signal));
  const afterDrawing = () => jobs.forEach((job) => job());
  const watcher = new MutationObserver(afterDrawing);
  watcher.observe(document.body, { subtree: true, childList: true });
  afterDrawing();
  // After a restart or a long sleep the server knows none of the page's widgets, and would ignore the next message.
  const connection = new MutationObserver(([{ target }]) => {
    if (target.dataset.testConnectionState === "CONNECTED") act("resume");
  });
  connection.observe(find(".stApp"), { attributeFilter: ["data-test-connection-state"] });
  document.documentElement.dataset.bridged = "";
  return () => {
    listening.abort();
    watcher.disconnect();
    connection.disconnect();
  };
}
