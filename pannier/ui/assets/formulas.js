// Typesets TeX with Streamlit's rehype plugin. Its other copy of KaTeX is newer than its style sheet, and would draw
// an exponent at full size.

const NAMESPACES = { svg: "http://www.w3.org/2000/svg", math: "http://www.w3.org/1998/Math/MathML" };
const ATTRIBUTES = { className: "class", ariaHidden: "aria-hidden", strokeWidth: "stroke-width" };

function toElement({ type, value, tagName, properties, children }, outer = "http://www.w3.org/1999/xhtml") {
  if (type === "text") return value;
  const element = document.createElementNS(NAMESPACES[tagName] ?? outer, tagName);
  for (const [name, given] of Object.entries(properties)) {
    element.setAttribute(ATTRIBUTES[name] ?? name, [given].flat().join(" "));
  }
  element.append(...children.map((child) => toElement(child, element.namespaceURI)));
  return element;
}

async function typesetFormulas() {
  if (!document.querySelector("code.pn-math")) return;
  const typeset = (await import(new URL(KATEX, location))).default({ strict: false, maxSize: 20 });
  for (const code of document.querySelectorAll("code.pn-math")) {
    const properties = { className: [code.matches(".pn-display") ? "math-display" : "math-inline"] };
    const tex = { type: "element", tagName: "code", properties, children: [{ type: "text", value: code.textContent }] };
    const formula = { ...tex, tagName: "span", properties: { className: [...code.classList], dir: "ltr" }, children: [tex] };
    typeset({ type: "root", children: [formula] }, { message() {} });
    code.replaceWith(toElement(formula));
  }
}
