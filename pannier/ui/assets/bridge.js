// Gives the page's plain HTML buttons their effect. One listener serves them all, where a Streamlit widget for each
// would be redrawn at every click.

const DRAFT_EVERY_MS = 50;

async function copy(button) {
  const text = decodeURIComponent(button.dataset.copy);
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

export default function ({ data, setTriggerValue }) {
  let timer = null;

  function click(event) {
    const button = event.target.closest("button[data-action], button[data-copy]");
    if (!button) return;
    if ("copy" in button.dataset) copy(button);
    else setTriggerValue("action", { name: button.dataset.action, target: button.dataset.target });
    // On a phone, the sidebar covers the chat that was just opened.
    if (button.dataset.action === "open" && matchMedia("(max-width: 768px)").matches) {
      document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
    }
  }

  function type({ target }) {
    if (timer || target.dataset.testid !== "stChatInputTextArea") return;
    timer = setTimeout(() => {
      timer = null;
      if (!target.value) return;
      const body = JSON.stringify({ key: data.draftKey, text: target.value.slice(0, data.draftLimit) });
      fetch("api/draft", { method: "POST", body }).catch(() => {});
    }, DRAFT_EVERY_MS);
  }

  // Dialogs stand outside the element on which Streamlit says whether the theme is light or dark.
  document.documentElement.style.colorScheme = getComputedStyle(document.querySelector(".stApp")).colorScheme;

  const listening = new AbortController();
  document.addEventListener("click", click, listening);
  document.addEventListener("input", type, listening);
  followChat(listening);
  document.documentElement.dataset.bridged = "";
  return () => listening.abort();
}
