// Keeps the end of the chat in view as it grows, unless the user has scrolled up to read.

const NEAR_END_PIXELS = 40;
const TO_THE_END = new Set(["open", "undo", "latest", "suggest", "retry", "go_on"]);

function followChat(listening) {
  let following = true;
  let lastTop = 0;
  let anchor = null; // the distance from the end to keep while earlier messages arrive

  const scroller = () => document.querySelector(".stMain");
  const watcher = new ResizeObserver(() => {
    const main = scroller();
    if (!document.querySelector(".st-key-transcript .stChatMessage")) following = true;
    else if (following) main.scrollTop = main.scrollHeight;
    else if (anchor !== null) main.scrollTop = main.scrollHeight - anchor;
  });
  watcher.observe(document.querySelector(".stMainBlockContainer"));
  listening.signal.addEventListener("abort", () => watcher.disconnect());

  function scrolled({ target }) {
    if (target !== scroller()) return;
    if (target.scrollHeight - target.scrollTop - target.clientHeight < NEAR_END_PIXELS) following = true;
    else if (target.scrollTop < lastTop) following = false;
    if (anchor !== null) anchor = target.scrollHeight - target.scrollTop;
    lastTop = target.scrollTop;
  }

  function clicked({ target }) {
    const action = target.closest("[data-action]")?.dataset.action;
    anchor = action === "earlier" ? scroller().scrollHeight - scroller().scrollTop : null;
    if (TO_THE_END.has(action) || target.closest("[data-testid=stChatInputSubmitButton]")) following = true;
    else if (anchor !== null || target.closest(".stMain summary")) following = false;
  }

  function pressed({ key, target }) {
    if (key === "Enter" && target.dataset.testid === "stChatInputTextArea") [following, anchor] = [true, null];
  }

  const early = { capture: true, signal: listening.signal };
  document.addEventListener("scroll", scrolled, early);
  document.addEventListener("click", clicked, early);
  document.addEventListener("keydown", pressed, early);
}
