// Streamlit forgets what was typed in a form or a dialog that goes away unsent, as at Escape or a change of page.
// This puts the text back when the same one opens again.

const FORM = ".stForm, [role=dialog]";
const FIELDS = ":is(.stForm, [role=dialog]) :is(.stTextArea textarea, .stTextInput input[type=text])";
const typing = (window.pannierFields ??= { unsent: new Map(), seen: new WeakMap(), opener: "" });

function submits({ type, target, key, ctrlKey, metaKey }) {
  if (type === "click") return target.closest("button[kind^=primary], button[kind$=FormSubmit]");
  return key === "Enter" && target.closest(".stForm") && (target.matches("input") || ctrlKey || metaKey);
}

function restore(field) {
  if (typing.seen.get(field)) return;
  const title = field.closest("[role=dialog]")?.querySelector("h2")?.textContent;
  const name = JSON.stringify([title ? [title, typing.opener] : location.pathname, field.ariaLabel, field.value]);
  typing.seen.set(field, { name, usual: field.value });
  if (!typing.unsent.has(name)) return;
  setText(field, typing.unsent.get(name));
  // Streamlit takes a field's text as the focus leaves it.
  setTimeout(() => field.dispatchEvent(new FocusEvent("focusout", { bubbles: true })));
}

function remember(event) {
  const form = event.target.closest(FORM);
  if (!form && event.type === "click") typing.opener = event.target.closest("[data-target]")?.dataset.target ?? "";
  for (const field of form?.querySelectorAll(FIELDS) ?? []) {
    const { name, usual } = typing.seen.get(field) ?? {};
    if (submits(event) || field.value === usual) typing.unsent.delete(name);
    else typing.unsent.set(name, field.value);
  }
}

function keepFields(listen) {
  for (const kind of ["input", "keydown", "click"]) listen(kind, remember);
  listen("beforeinput", ({ target }) => target.matches(FIELDS) && restore(target));
  return () => {
    for (const field of document.querySelectorAll(FIELDS)) {
      if (typing.seen.has(field)) continue;
      typing.seen.set(field, null);
      setTimeout(restore, 50, field); // a field is drawn empty, and gets its own text a moment later
    }
  };
}
