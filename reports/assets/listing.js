// The Code explorer's listing. Users' code reaches the page only as text nodes and titles.

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function token({ text, position, depth, hint }, layers) {
  if (position === undefined) return element("span", "unscored", text);
  const span = element("span", depth ? "target wrong" : "target", text);
  span.dataset.position = position;
  span.title = hint;
  if (depth) span.style.setProperty("--late", `${(100 * (depth - 1)) / Math.max(layers - 1, 1)}%`);
  return span;
}

export default function ({ data, parentElement, setTriggerValue }) {
  let code = parentElement.querySelector("pre");
  if (!code) {
    code = Object.assign(element("pre", ""), { tabIndex: 0 });
    parentElement.append(code, element("div", "legend"));
  }
  code.replaceChildren(...data.pieces.map((piece) => token(piece, data.layers)));
  parentElement
    .querySelector(".legend")
    .replaceChildren("Wrong at depth 1", element("span", "ramp"), `${data.layers}`);

  function mark(position) {
    const span = code.querySelector(`[data-position="${position}"]`);
    if (!span) return false;
    code.querySelector(".chosen")?.classList.remove("chosen");
    span.classList.add("chosen");
    const top = span.offsetTop - code.scrollTop;
    if (top < 0 || top > code.clientHeight - 24) code.scrollTop += top - code.clientHeight / 3;
    return true;
  }

  function choose(position) {
    if (mark(position)) setTriggerValue("position", position);
  }

  code.onclick = (event) => choose(Number(event.target.dataset.position));
  code.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(Number(code.querySelector(".chosen").dataset.position) + step);
  };
  mark(data.chosen);
}
