// Suggests datasets under the header's search box. The form works without it.

const PAUSE_MS = 120;

const list = document.getElementById("matches");
const input = list.closest("form").elements.search;
let timer, request;

input.setAttribute("role", "combobox");
input.setAttribute("aria-autocomplete", "list");
input.setAttribute("aria-controls", list.id);
input.autocomplete = "off";
show("");

input.addEventListener("input", () => {
  cancel();
  select(null);
  timer = setTimeout(suggest, PAUSE_MS);
});
input.addEventListener("blur", close);
input.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (list.hidden) {
    if (event.key === "ArrowDown") suggest();
    return;
  }
  const current = list.querySelector("[aria-selected=true]");
  if (event.key === "ArrowDown") select(current ? current.nextElementSibling : list.firstElementChild);
  else if (event.key === "ArrowUp") select(current ? current.previousElementSibling : list.lastElementChild);
  else if (event.key === "Escape") close();
  else if (event.key === "Enter" && current) open(current);
  else return;
  event.preventDefault();
});
list.addEventListener("mousedown", (event) => event.preventDefault()); // or the box would lose focus before the click
list.addEventListener("click", (event) => open(event.target.closest("[role=option]")));

async function suggest() {
  cancel();
  const search = input.value.trim();
  if (!search) return show("");
  const { signal } = (request = new AbortController());
  try {
    // A redirect leads to signing in, and that page is no list.
    const reply = await fetch(`${list.dataset.source}?${new URLSearchParams({ search })}`, { signal, redirect: "manual" });
    show(reply.ok ? await reply.text() : "");
  } catch {
    if (!signal.aborted) show("");
  }
}

function show(options) {
  list.innerHTML = options; // the server has escaped the names
  list.hidden = !list.firstElementChild;
  input.setAttribute("aria-expanded", !list.hidden);
  select(null);
}

function select(option) {
  for (const one of list.children) one.setAttribute("aria-selected", one === option);
  if (option) input.setAttribute("aria-activedescendant", option.id);
  else input.removeAttribute("aria-activedescendant");
  option?.scrollIntoView({ block: "nearest" });
}

function open(option) {
  if (option) location.assign(option.dataset.href);
}

function cancel() {
  clearTimeout(timer);
  request?.abort();
}

function close() {
  cancel();
  show("");
}
