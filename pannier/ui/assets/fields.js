// Streamlit forgets what was typed in a field that goes away unsent, as at Escape, a change of page or a reload.
// This puts the text back when the same field is drawn again.

const FORM = ".stForm, [role=dialog]";
const FIELDS = ":is(.stMain, [role=dialog]) :is(.stTextArea textarea, .stTextInput input[type=text])";
// The browser may write what outlives a reload to disk, so it is only long text, and none that can hold a key.
const OUTLIVES_A_RELOAD = ".stElementContainer:not(.st-key-mcp_text) > .stTextArea textarea";
const STORED_FIELDS = "pannier-fields";
const typing = (window.pannierFields ??= {
  unsent: new Map(JSON.parse(sessionStorage.getItem(STORED_FIELDS) ?? "[]")),
  seen: new WeakMap(),
  opener: "",
});

// Outside a form, any of Streamlit's buttons takes the text to the server.
function submits({ type, target, key, ctrlKey, metaKey }, form) {
  if (type === "click") return target.closest(form ? "button[kind^=primary], button[kind$=FormSubmit]" : ".stButton button");
  return key === "Enter" && target.closest(".stForm") && (target.matches("input") || ctrlKey || metaKey);
}

// A field outside a form goes by its key, which tells one preset's or chat's from another's.
function nameOf(field) {
  if (!field.closest(FORM)) return field.closest(".stElementContainer").className.match(/st-key-\S+/)?.[0];
  const title = field.closest("[role=dialog]")?.querySelector("h2")?.textContent;
  return JSON.stringify([title ? [title, typing.opener] : location.pathname, field.ariaLabel, field.value]);
}

function restore(field) {
  if (typing.seen.get(field)) return;
  const name = nameOf(field);
  typing.seen.set(field, { name, usual: field.value });
  const { text = field.value } = typing.unsent.get(name) ?? {};
  if (text === field.value) return;
  setText(field, text);
  // Streamlit takes a field's text as the focus leaves it.
  setTimeout(() => field.dispatchEvent(new FocusEvent("focusout", { bubbles: true })));
}

function arrive(field) {
  if (!field.isConnected) return;
  restore(field);
  const isFirstOfDialog = field === document.activeElement.querySelector(FIELDS) && document.activeElement.role === "dialog";
  if (!isFirstOfDialog || !matchMedia("(pointer: fine)").matches) return;
  field.focus();
  field.selectionStart = field.value.length;
}

function remember(event) {
  const { type, target } = event;
  const form = target.closest(FORM);
  if (!form && type === "click") typing.opener = target.closest("[data-target]")?.dataset.target ?? "";
  for (const field of (form ?? target.closest(".stMain"))?.querySelectorAll(FIELDS) ?? []) {
    const { name, usual } = typing.seen.get(field) ?? {};
    if (!name || Boolean(form) !== Boolean(field.closest(FORM))) continue;
    if (submits(event, form) || (form && field.value === usual)) typing.unsent.delete(name);
    else if (form || (type === "input" && field === target)) {
      typing.unsent.set(name, { text: field.value, lasts: field.matches(OUTLIVES_A_RELOAD) });
    }
  }
}

function keepFields(listen, signal) {
  for (const kind of ["input", "keydown", "click"]) listen(kind, remember);
  listen("beforeinput", ({ target }) => target.matches(FIELDS) && restore(target));
  const store = () => sessionStorage.setItem(STORED_FIELDS, JSON.stringify([...typing.unsent].filter(([, one]) => one.lasts)));
  addEventListener("pagehide", store, { signal });
  listen("beforeunload", () => document.activeElement.blur()); // sends a setting that is still being typed
  return () => {
    for (const field of document.querySelectorAll(FIELDS)) {
      if (typing.seen.has(field)) continue;
      typing.seen.set(field, null);
      setTimeout(arrive, 50, field); // a field is drawn empty, and gets its own text a moment later
    }
  };
}
