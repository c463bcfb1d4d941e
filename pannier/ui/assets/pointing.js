// What shows on pointing or focus: explanations, and the menu of a chat.

const EDGE_PIXELS = 8;

function placeBeside(floating, element, { above }) {
  const [at, size] = [element.getBoundingClientRect(), floating.getBoundingClientRect()];
  const [over, under] = [at.top - size.height - 6, at.bottom + 4];
  const fits = above ? over < EDGE_PIXELS : under + size.height < innerHeight - EDGE_PIXELS;
  floating.style.top = `${fits ? under : over}px`;
  floating.style.left = `${Math.max(EDGE_PIXELS, Math.min(at.left, innerWidth - size.width - EDGE_PIXELS))}px`;
}

function showTips(listen, signal) {
  const tip = Object.assign(document.createElement("div"), { id: "pn-tip", role: "tooltip", hidden: true });
  let explained = null;
  document.body.append(tip);
  signal.addEventListener("abort", () => tip.remove());

  function explain(element) {
    explained?.removeAttribute("aria-describedby");
    explained = element;
    tip.hidden = !element;
    if (!element) return;
    tip.textContent = element.dataset.tip;
    element.setAttribute("aria-describedby", tip.id);
    placeBeside(tip, element, { above: true });
  }

  for (const kind of ["pointerover", "focusin"]) listen(kind, ({ target }) => explain(target.closest("[data-tip]")));
  listen("scroll", () => explained && explain(explained));
  listen("keydown", ({ key }) => key === "Escape" && explain(null));
  return () => explained?.isConnected === false && explain(null);
}

function openMenu(button) {
  const menu = document.querySelector(".pn-menu");
  for (const item of menu.children) {
    item.dataset.target = button.dataset.menu;
    item.hidden = item.dataset.action === ("pinned" in button.dataset ? "pin_chat" : "unpin_chat");
  }
  menu.showPopover();
  placeBeside(menu, button, { above: false });
  menu.querySelector(":not([hidden])").focus();
}
