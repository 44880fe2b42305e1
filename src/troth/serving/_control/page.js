"use strict";

// Everything from the server goes into the page as a text node, never as markup.

const ROOT = location.pathname.replace(/\/$/, "");
const MOST_ROWS = 200;
const POLL_MS = 700;

const $ = (id) => document.getElementById(id);
const rows = new Map(); // of the journal, by entry
const drawn = new WeakMap();
let description = null;
let complaint = ""; // why the last action failed
let latest = 0; // a refresh that was overtaken draws nothing

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const chip = (text, tone = "") => make("span", `chip ${tone}`, text);

/** Redraw only what has changed, so that a selection or a scroll position lasts. */
function draw(element, value, children) {
  const text = JSON.stringify(value);
  if (drawn.get(element) === text) return false;
  drawn.set(element, text);
  element.replaceChildren(...children());
  return true;
}

function terms(object) {
  return Object.entries(object).flatMap(([name, value]) => [
    make("dt", "", name),
    make("dd", "", typeof value === "string" ? value : JSON.stringify(value)),
  ]);
}

async function control(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const reply = await fetch(ROOT + path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The mock does not answer. This page keeps trying.");
  });
  $("door").hidden = reply.status !== 401;
  if (reply.status === 401) throw new Error("This mock needs its control token.");
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply.status === 204 ? null : reply.json();
}

async function act(method, path, body) {
  complaint = await control(method, path, body).then(() => "", (error) => error.message);
  await refresh();
}

// The world and its clock.

function showWorld({ api, world }) {
  document.title = `${api} · troth mock`;
  $("api").textContent = api;
  const path = ROOT.replace(/\/_troth$/, "");
  $("url").textContent = location.origin + path + (path.endsWith(world.base_path) ? "" : world.base_path);
  draw($("conditions"), world, () => [
    chip(`seed ${world.seed}`),
    chip(`${world.pace} pace`),
    ...world.variants.map((name) => chip(name, "live")),
  ]);
  draw($("keys"), world.keys, () => terms(world.keys));
}

function showClock({ now, frozen }) {
  $("now").textContent = `${now.slice(0, 10)} ${now.slice(11, 19)} UTC`;
  $("running").textContent = frozen ? "frozen" : "running";
}

// The journal.

function statusOf({ status, ended }) {
  if (!ended) return chip(status ? `${status} open` : "waiting", "status live");
  if (!status) return chip("no reply", "status bad");
  return chip(status, `status ${status < 400 ? "good" : status < 500 ? "warn" : "bad"}`);
}

function summaryOf(entry) {
  return [
    make("span", "number mono faint", entry.number),
    make("time", "faint", entry.started.slice(11, 19)),
    statusOf(entry),
    make("span", "route mono", make("b", "", entry.method), " ", entry.path),
    make(
      "span",
      "chips",
      ...entry.faults.map((name) => chip(name, "warn")),
      ...[entry.operation, entry.account].filter(Boolean).map((name) => chip(name, "faint")),
    ),
  ];
}

/** Indent JSON without parsing its values, which would round large numbers and hide repeated keys. */
function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const line = () => "\n" + "  ".repeat(Math.min(depth, 20));
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return depth++, token + line();
    if (token === "}" || token === "]") return depth--, line() + token;
    return { ",": "," + line(), ":": ": " }[token] ?? token.trim();
  });
}

function side(title, head, headers, ...texts) {
  const lines = [head, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`)];
  const blocks = [lines.join("\n"), ...texts].filter(Boolean).map((text) => make("pre", "", text));
  return make("div", "", make("h4", "", title), ...blocks);
}

async function showEntry(row) {
  const entry = await control("GET", `/journal/${row.number}`).catch(() => null);
  if (!entry) return;
  const target = `${entry.method} ${entry.path}${entry.query && "?" + entry.query}`;
  const messages = entry.messages.map(({ sender, text }) => `${sender}: ${text}`).join("\n");
  const note = entry.clipped ? "The rest was not kept." : "";
  draw(row.lastChild, entry, () => [
    side("Request", target, entry.request_headers, indented(entry.request_body)),
    side("Reply", entry.status ?? "None", entry.headers, indented(entry.body), messages, note),
  ]);
}

function newRow(number) {
  const row = Object.assign(make("details", "entry", make("summary", ""), make("div", "sides")), { number });
  row.addEventListener("toggle", () => row.open && showEntry(row));
  $("entries").prepend(row);
  return row;
}

function showJournal({ total, entries }) {
  const present = new Map(entries.map((entry) => [`${entry.number} ${entry.started} ${entry.path}`, entry]));
  for (const [key, row] of rows) {
    if (!present.has(key)) row.remove(), rows.delete(key);
  }
  for (const [key, entry] of present) {
    if (!rows.has(key)) rows.set(key, newRow(entry.number));
    const row = rows.get(key);
    const changed = draw(row.firstChild, entry, () => summaryOf(entry));
    if (row.open && (changed || !entry.ended)) showEntry(row);
  }
  $("count").textContent = total > entries.length ? `latest ${entries.length} of ${total}` : total || "";
  $("quiet").hidden = total > 0;
  filterJournal();
}

function filterJournal() {
  const words = $("filter").value.toLowerCase().split(/\s+/);
  for (const row of rows.values()) {
    const cells = row.firstChild.querySelectorAll(".route, .chip");
    const text = Array.from(cells, (cell) => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every((word) => text.includes(word));
  }
}

// Faults.

function faultButton({ name, about, operations }) {
  const button = make("button", "", name);
  button.title = about;
  button.onmouseenter = button.onfocus = () => {
    const fits = operations.length > 3 ? `${operations.length} operations` : operations.join(", ");
    const parts = about.split("`").map((part, index) => (index % 2 ? make("code", "", part) : part));
    $("about").replaceChildren(...parts, fits && ` Fits ${fits}.`);
  };
  button.onclick = () => {
    const argument = $("argument").value.trim();
    act("POST", "/faults", {
      name: argument ? `${name}=${argument}` : name,
      operation: $("operation").value || undefined,
      times: Number($("times").value),
    });
  };
  return button;
}

function showFaults({ offered, queued }) {
  draw($("operation"), description.operations, () => [
    new Option("any", ""),
    ...description.operations.map((id) => new Option(id, id)),
  ]);
  const aim = $("operation").value;
  const fitting = offered.filter(({ operations }) => !aim || !operations.length || operations.includes(aim));
  draw($("offered"), fitting, () => fitting.map(faultButton));
  draw($("queued"), queued, () =>
    queued.map(({ name, argument, operation, times }) => {
      const parts = [argument ? `${name}=${argument}` : name, operation && `on ${operation}`, times > 1 && `× ${times}`];
      return chip(parts.filter(Boolean).join(" "), "warn");
    }),
  );
  $("queue").hidden = !queued.length;
}

// Accounts.

function newAccount(name) {
  const settings = make("details", "", make("summary", "", "Settings"), make("dl", ""));
  return make("div", "account", make("h3", "", name), make("div", "resources"), settings);
}

function showAccounts(accounts) {
  const names = accounts.map(({ name }) => name);
  draw($("holders"), names, () => names.map(newAccount));
  accounts.forEach(({ settings, resources }, index) => {
    const card = $("holders").children[index];
    draw(card.querySelector("dl"), settings, () => terms(settings));
    card.querySelector("details").hidden = !Object.keys(settings).length;
    draw(card.querySelector(".resources"), resources, () =>
      resources.length
        ? resources.flatMap(({ kind, id, state }) => [make("span", "faint", kind), Object.assign(make("code", "route", id), { title: id }), chip(state)])
        : [make("span", "faint", "Holds nothing yet.")],
    );
  });
}

// Keeping up.

async function refresh() {
  const turn = ++latest;
  let trouble = complaint;
  try {
    description ??= await control("GET", "/");
    const paths = ["/clock", `/journal?brief=true&last=${MOST_ROWS}`, "/faults", "/accounts"];
    const [clock, journal, faults, accounts] = await Promise.all(paths.map((path) => control("GET", path)));
    if (turn !== latest) return;
    showWorld(description);
    showClock(clock);
    showJournal(journal);
    showFaults(faults);
    showAccounts(accounts);
    document.body.classList.add("ready");
  } catch (error) {
    description = null; // another mock may come up on this port
    trouble = error.message;
  }
  $("trouble").textContent = trouble;
  $("trouble").hidden = !trouble;
}

async function follow() {
  if (!document.hidden) await refresh();
  setTimeout(follow, POLL_MS);
}

// A fragment never reaches a server or its logs, and is taken out of the address at once.
function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  sessionStorage.setItem("token", decodeURIComponent(location.hash.slice("#token=".length)));
  history.replaceState(null, "", location.pathname);
}

for (const button of document.querySelectorAll("[data-seconds]")) {
  button.onclick = () => act("POST", "/clock", { seconds: Number(button.dataset.seconds) });
}
$("door").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  refresh();
};
$("reset").onclick = () => confirm("Drop all that this world holds?") && act("POST", "/reset");
$("clear").onclick = () => act("DELETE", "/faults");
$("operation").onchange = refresh;
$("filter").oninput = filterJournal;
$("document").href = `${ROOT}/openapi.json`;
window.onhashchange = takeToken;
takeToken();
follow();
