// The Code explorer's listing. Users' code reaches the page only as text nodes and titles.
// The address holds the chosen position, so an answer that comes late cannot move the cursor.

const PAUSE_MS = 120;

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

function mark(code, position) {
  const span = code.querySelector(`[data-position="${position}"]`);
  if (!span) return false;
  code.querySelector(".chosen")?.classList.remove("chosen");
  span.classList.add("chosen");
  const top = span.offsetTop - code.scrollTop;
  if (top < 0 || top > code.clientHeight - 24) code.scrollTop += top - code.clientHeight / 3;
  const left = span.offsetLeft - code.scrollLeft;
  if (left < 0 || left > code.clientWidth - 48) code.scrollLeft += left - code.clientWidth / 2;
  return true;
}

// The server is asked only once the keys rest.
function choose(code, position) {
  if (!mark(code, position)) return;
  code.unsent = position;
  clearTimeout(code.timer);
  code.timer = setTimeout(() => {
    code.unsent = undefined;
    if (code.isConnected) window.depthlens.correctAddress({ position: `${position}` });
  }, PAUSE_MS);
}

// The arrows work without a click, unless the browser or a control has a use for them.
function followKeys(code) {
  document.addEventListener("keydown", function onKey(event) {
    if (!code.isConnected) return document.removeEventListener("keydown", onKey);
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const isModified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (!step || isModified || event.defaultPrevented || event.target.closest("input")) return;
    event.preventDefault();
    choose(code, Number(code.querySelector(".chosen").dataset.position) + step);
  });
}

export default function ({ data, parentElement }) {
  let code = parentElement.querySelector("pre");
  if (!code) {
    code = Object.assign(element("pre", ""), { tabIndex: 0 });
    parentElement.append(code, element("div", "legend"));
    code.onclick = (event) => choose(code, Number(event.target.dataset.position));
    followKeys(code);
  }
  code.replaceChildren(...data.pieces.map((piece) => token(piece, data.layers)));
  parentElement
    .querySelector(".legend")
    .replaceChildren("Wrong at depth 1", element("span", "ramp"), `${data.layers}`);
  const addressed = parseInt(new URLSearchParams(location.search).get("position"));
  if (!mark(code, code.unsent ?? addressed)) mark(code, data.chosen);
}
