// Keeps the chat box's text and files with their chat, through other pages, and lets the model read ahead.
// The text also outlives a reload.

const STORED = "pannier-drafts";
const drafts = (window.pannierDrafts ??= JSON.parse(sessionStorage.getItem(STORED) ?? "{}"));
const shown = (window.pannierBox ??= { box: null, chat: null, drawnChat: null, offers: new Set(), files: {} });

const chatBox = () => document.querySelector("[data-testid=stChatInputTextArea]");

function setText(box, text) {
  if (box.value === text) return;
  // React notices only a value that is set behind its back and then announced.
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(box), "value").set.call(box, text);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function rememberDraft() {
  if (shown.box?.isConnected) drafts[shown.chat] = shown.box.value;
}

// Streamlit gives no way to read the box's files back, so each is noted as it is chosen, and looked up by its name.
function swapFiles(box, chat) {
  const chips = [...(shown.box?.closest(".stChatInput").querySelectorAll("[data-testid=stFileChip]") ?? [])];
  const chosen = shown.files[shown.chat] ?? [];
  shown.files[shown.chat] = [];
  for (const chip of chips.reverse()) {
    const at = chosen.findLastIndex(({ name }) => name === chip.querySelector(".stFileChipName").title);
    if (at >= 0) shown.files[shown.chat].unshift(...chosen.splice(at, 1));
    chip.querySelector("button").click();
  }
  const waiting = new DataTransfer();
  shown.files[chat]?.splice(0).forEach((file) => waiting.items.add(file));
  if (!waiting.files.length) return;
  setTimeout(() => {
    const picker = Object.assign(box.closest(".stChatInput").querySelector("[type=file]"), { files: waiting.files });
    picker.dispatchEvent(new Event("change", { bubbles: true }));
  });
}

function showDraft(box, chat) {
  rememberDraft();
  swapFiles(box, chat);
  Object.assign(shown, { box, chat });
  setText(box, drafts[chat] ?? "");
}

function syncBox() {
  const [box, bar] = [chatBox(), document.querySelector(".pn-bar")?.dataset];
  if (!box || !bar) return;
  const isIdle = document.activeElement === document.body && matchMedia("(pointer: fine)").matches;
  if (box !== shown.box && isIdle) box.focus();
  const moved = bar.chat !== shown.drawnChat && bar.chat !== shown.chat;
  // Words typed while the first message made the chat, or before this script ran, belong to it.
  if ((moved && shown.chat === "" && "started" in bar) || (box !== shown.box && box.value)) {
    if (shown.chat === "") [drafts[""], shown.files[bar.chat]] = ["", shown.files[""]?.splice(0)];
    Object.assign(shown, { box, chat: bar.chat });
  } else if (moved || box !== shown.box) showDraft(box, bar.chat);
  shown.drawnChat = bar.chat;
  if (bar.offer && !shown.offers.has(bar.offerId)) {
    shown.offers.add(bar.offerId);
    setText(box, [decodeURIComponent(bar.offer), box.value].filter(Boolean).join("\n"));
    box.focus();
  }
  rememberDraft();
}

function keepDrafts(listen, signal, { draftKey, draftLimit }) {
  let [sending, sent] = [false, ""];

  // Each key goes at once, as Enter may be the next. One request at a time keeps them in order.
  async function readAhead() {
    if (sending) return;
    sending = true;
    while (chatBox()?.value && chatBox().value !== sent) {
      sent = chatBox().value;
      const body = JSON.stringify({ key: draftKey, text: sent.slice(0, draftLimit) });
      await fetch("api/draft", { method: "POST", body }).catch(() => {});
    }
    [sending, sent] = [false, ""];
  }

  listen("input", ({ target }) => {
    if (target !== chatBox()) return;
    rememberDraft();
    readAhead();
  });
  for (const kind of ["change", "drop", "paste"]) {
    listen(kind, (event) => {
      const { files = [] } = event.dataTransfer ?? event.clipboardData ?? event.target;
      if (event.target.closest(".stChatInput")) (shown.files[shown.chat] ??= []).push(...files);
    });
  }
  addEventListener("pagehide", () => sessionStorage.setItem(STORED, JSON.stringify(drafts)), { signal });
}
