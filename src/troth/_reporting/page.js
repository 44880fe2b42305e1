// The page can be read without this script: the verdict filters are CSS.
const filters = document.getElementById("filters");
const search = document.getElementById("search");
const promises = [...document.querySelectorAll(".promise")];
const groups = [...document.querySelectorAll(".api, .topic")];
const texts = new Map();
let linked = ""; // the id that the address names

// All that a promise says, also where it is folded away, with its topic and its API.
function textOf(promise) {
  if (!texts.has(promise)) {
    const topic = promise.closest(".topic").firstElementChild.textContent;
    texts.set(promise, `${promise.closest(".api").dataset.name} ${topic} ${promise.textContent}`.toLowerCase());
  }
  return texts.get(promise);
}

function chosenVerdict() {
  return filters.querySelector(":checked").value;
}

function isShown(promise) {
  const verdict = chosenVerdict();
  return !promise.classList.contains("unmatched") && (verdict === "all" || promise.classList.contains(verdict));
}

function filter() {
  // "refunds" finds "refund" and "refunded" too.
  const words = search.value.toLowerCase().split(/\s+/).map((word) => word.replace(/(?<=[a-z]{3}[^s\d])s$/, ""));
  for (const promise of promises) {
    promise.classList.toggle("unmatched", !words.every((word) => textOf(promise).includes(word)));
  }
  const shown = promises.filter(isShown);
  for (const group of groups) {
    group.classList.toggle("unmatched", !shown.some((each) => group.contains(each)));
  }
  const narrowed = search.value.trim() || chosenVerdict() !== "all";
  document.getElementById("count").value = narrowed ? `${shown.length} of ${promises.length}` : "";
  document.getElementById("nothing").hidden = shown.length > 0;
}

function setFilter(words, verdict) {
  const choices = [...filters.querySelectorAll("[name=show]")];
  (choices.find((each) => each.value === verdict) ?? choices[0]).checked = true;
  search.value = words;
  filter();
}

// The address is #ID?q=WORDS&show=VERDICT, and each part may be missing.
function writeAddress() {
  const state = new URLSearchParams();
  if (search.value) state.set("q", search.value);
  if (chosenVerdict() !== "all") state.set("show", chosenVerdict());
  const id = linked.split("/").map(encodeURIComponent).join("/");
  history.replaceState(null, "", `#${id}${String(state) && `?${state}`}`);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a stray percent sign
  }
}

function readAddress() {
  const [, id, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const state = new URLSearchParams(query);
  setFilter(state.get("q") ?? "", state.get("show"));
  const target = document.getElementById(decoded(id));
  linked = target?.id ?? "";
  if (!target) return;
  // A link must lead somewhere, whatever is filtered out.
  if (!target.offsetParent) {
    setFilter("", "all");
    writeAddress();
  }
  if (promises.includes(target)) target.open = true;
  target.scrollIntoView();
}

async function copy(button) {
  const command = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(command); // a page served over plain HTTP has no clipboard
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// Paper cannot be unfolded.
function printAllCauses() {
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...document.querySelectorAll(":is(.broken, .known, .cause, .left):is(details):not([open])")];
    for (const each of opened) each.open = true;
  });
  addEventListener("afterprint", () => {
    for (const each of opened) each.open = false;
  });
}

function start() {
  search.hidden = false;
  const measure = () => document.documentElement.style.setProperty("--bar", `${filters.offsetHeight}px`);
  measure();
  new ResizeObserver(measure).observe(filters);
  filters.addEventListener("input", () => {
    filter();
    linked = "";
    writeAddress();
  });
  for (const promise of promises) {
    promise.firstElementChild.addEventListener("click", () => {
      linked = promise.open ? "" : promise.id; // it opens after the click
      writeAddress();
    });
  }
  for (const button of document.querySelectorAll(".command button")) {
    button.hidden = false;
    button.addEventListener("click", () => copy(button));
  }
  addEventListener("hashchange", readAddress);
  printAllCauses();
  readAddress();
}

if (filters) start(); // the page of a run with no result lists no promises
