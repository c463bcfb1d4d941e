// Draws a table, and reports what its buttons stand for. A click elsewhere in a row presses the row's first button.

export default function ({ data, parentElement, setTriggerValue }) {
  const box = parentElement.querySelector(".pn-table");
  const buttons = () => [...box.querySelectorAll("button")];
  if (box.drawn !== data.html) {
    const focused = buttons().indexOf(document.activeElement);
    box.innerHTML = box.drawn = data.html;
    buttons()[focused]?.focus({ preventScroll: true });
  }
  box.onclick = ({ target }) => {
    const button = target.closest("button") ?? target.closest("tr")?.querySelector("button.pn-opener");
    if (button) setTriggerValue("pick", JSON.parse(button.dataset.pick));
  };
}
