// Keeps the end of the chat in view as it grows, unless the user has scrolled up to read or is working further up.

const NEAR_END_PIXELS = 40;
const TO_THE_END = new Set(["open", "undo", "latest", "suggest", "retry", "go_on", "tour"]);

function followChat(listen, signal) {
  let following = true;
  let lastTop = 0;
  let watched = null;
  let anchor = null; // an element that is to stay where it is on the screen, while others come and go

  const scroller = () => document.querySelector(".stMain");
  const topOf = (place) => document.querySelector(`[data-place="${place}"]`)?.getBoundingClientRect().top;
  const toTheEnd = () => ([following, anchor] = [true, null]);

  function keepPlace() {
    const main = scroller();
    if (!document.querySelector(".st-key-transcript .stChatMessage")) toTheEnd();
    else if (anchor) main.scrollTop += (topOf(anchor.place) ?? anchor.top) - anchor.top;
    else if (following) main.scrollTop = main.scrollHeight;
  }
  const watcher = new ResizeObserver(keepPlace);
  watcher.observe(document.querySelector(".stMainBlockContainer"));
  signal.addEventListener("abort", () => watcher.disconnect());

  listen("scroll", ({ target }) => {
    if (target !== scroller() || anchor) return;
    if (target.scrollHeight - target.scrollTop - target.clientHeight < NEAR_END_PIXELS) following = true;
    else if (target.scrollTop < lastTop) following = false;
    lastTop = target.scrollTop;
  });
  for (const kind of ["wheel", "touchmove", "pointerdown", "keydown"]) listen(kind, () => (anchor = null));

  listen("click", ({ target }) => {
    const action = target.closest("[data-action]")?.dataset.action;
    const held = { switch: target.closest("[data-place]"), earlier: document.querySelector(".pn-question") }[action];
    if (held) [following, anchor] = [false, { place: held.dataset.place, top: topOf(held.dataset.place) }];
    else if (TO_THE_END.has(action) || target.closest("[data-testid=stChatInputSubmitButton]")) toTheEnd();
    else if (target.closest(".stMain summary")) following = false;
  });
  listen("keydown", ({ key, target }) => key === "Enter" && target === chatBox() && toTheEnd());
  return () => {
    const bottom = document.querySelector(".stBottom"); // as it grows, it covers the end of the chat
    if (bottom && bottom !== watched) watcher.observe((watched = bottom));
    if (anchor) keepPlace();
  };
}
