"use strict";

// Everything from the server goes into the page as a text node, never as markup.

const ROOT = location.pathname.replace(/\/$/, "");
const PAGE_OF_ROWS = 200;
const MAX_RECORDS = 100; // that the overview lists
const POLL_MS = 700;
const PATIENCE_MS = 3000; // until a mock that has not answered is said to hang
const GIVE_UP_MS = 30000;
const NO_ANSWER = "The mock does not answer. This page keeps trying.";

const $ = (id) => document.getElementById(id);
const drawn = new WeakMap();
const rows = new Map(); // of the journal, by number
let instance = null; // of the world that is shown
let offered = []; // its faults
let rowsWanted = PAGE_OF_ROWS;
let rowsMayMove = false; // even while an entry is open, since the reader has asked for it
let token = sessionStorage.getItem("token") ?? "";
let outage = ""; // why the last refresh failed
let complaint = ""; // why the last action failed
let latest = 0; // a refresh that was overtaken draws nothing

// Drawing.

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

const chip = (text, tone = "") => make("span", `chip ${tone}`, text);
const button = (text, onclick) => Object.assign(make("button", "", text), { onclick });
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? make("code", "", part) : part));
const notice = (...children) => make("p", "notice", ...children);

/** Redraw only what has changed, so that a selection or a scroll position lasts. */
function draw(element, value, children) {
  const text = JSON.stringify(value);
  if (drawn.get(element) === text) return false;
  drawn.set(element, text);
  element.replaceChildren(...children().filter(Boolean));
  return true;
}

/** Make these a list's children. Those that it has already are not moved, so they keep the focus. */
function arrange(list, children) {
  for (const child of [...list.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, index) => list.children[index] === child || list.insertBefore(child, list.children[index] ?? null));
}

/** Keep one element for each item, for as long as the item's key lasts. */
function drawList(list, items, keyOf, create, update) {
  const present = new Map(Array.from(list.children, (child) => [child.dataset.key, child]));
  const children = items.map((item) => {
    const key = String(keyOf(item));
    const child = present.get(key) ?? create(item);
    present.delete(key);
    child.dataset.key = key;
    update(child, item);
    return child;
  });
  arrange(list, children);
}

const newItem = () => make("details", "item", make("summary", ""), make("div", ""));

function excerpt({ text, shortened }) {
  return [make("pre", "", indented(text)), shortened && notice("This is only the start of it.")];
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

// The control API.

class Locked extends Error {}

async function control(method, path, body) {
  // A header holds bytes, so any other character would make `fetch` throw.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token.replace(/\p{Cc}/gu, "")));
  const headers = token ? { Authorization: `Bearer ${bytes}` } : {};
  const signal = method === "GET" ? AbortSignal.timeout(GIVE_UP_MS) : null;
  let reply, answer;
  try {
    reply = await fetch(ROOT + path, { method, headers, signal, body: JSON.stringify(body) });
    answer = reply.status === 204 ? null : await reply.json();
  } catch {
    throw new Error(NO_ANSWER);
  }
  if (reply.status === 401) throw new Locked(token ? "That is not this mock's control token." : "This mock needs its control token.");
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

/** Do something to the world, and say whether it worked. */
async function act(method, path, body) {
  complaint = await control(method, path, body).then(() => "", (error) => error.message);
  refresh();
  return !complaint;
}

// The world, and how to call it.

function showWorld({ api, world, values }, { base_url, credentials, example, oauth, operations }) {
  document.title = `${api} · troth mock`;
  $("api").textContent = api;
  const variants = world.variants.map((name) => chip(name, "live"));
  $("conditions").replaceChildren(chip(`seed ${world.seed}`), chip(`${world.pace} pace`), ...variants);

  const term = (name, text) => [make("dt", "", name), make("dd", "", text)];
  $("how").replaceChildren(
    ...term("Base URL", base_url),
    ...(credentials.length ? term("Send a key as", credentials.join("\n")) : []),
    ...(credentials.length ? term("Keys", Object.values(world.keys).join(", ")) : []),
    ...Object.entries(values).flatMap(([name, value]) => term(name, value)),
    ...Object.entries(oauth).flatMap(([name, url]) => term(`OAuth2 ${name}`, url)),
  );
  $("example").textContent = example;
  $("try").hidden = !example;

  $("operation-count").textContent = `Operations (${operations.length})`;
  $("operations").replaceChildren(
    ...operations.map(({ id, method, path, summary, base_url: own }) => {
      const route = make("code", "", make("b", "", method), " ", own === base_url ? path : own + path);
      return make("p", "", route, " ", chip(id, "faint"), " ", make("span", "faint", summary));
    }),
  );
  const ids = operations.map(({ id }) => id);
  draw($("operation"), ids, () => [new Option("any", ""), ...ids.map((id) => new Option(id, id))]);
}

async function copyExample() {
  // A page has the clipboard only on loopback or under HTTPS. Elsewhere the text is left selected.
  getSelection().selectAllChildren($("example"));
  const copied = await navigator.clipboard?.writeText($("example").textContent).then(() => true, () => false);
  $("copy").textContent = copied ? "Copied" : "Selected";
  setTimeout(() => ($("copy").textContent = "Copy"), 2000);
}

function showClock({ now, frozen }) {
  $("now").textContent = `${now.slice(0, 10)} ${now.slice(11, 19)} UTC`;
  $("running").replaceChildren(chip(frozen ? "frozen" : "running"));
}

// The journal.

function statusOf({ status, ended }) {
  if (!ended) return chip(status ? `${status} open` : "waiting", "status live");
  if (!status) return chip("no reply", "status bad");
  return chip(status, `status ${status < 400 ? "good" : status < 500 ? "warn" : "bad"}`);
}

function summaryOf(entry) {
  const marks = [
    ...entry.faults.map((name) => chip(name, "warn")),
    entry.sent_to !== null && chip("outgoing", "live"),
    entry.stub && chip(`stub ${entry.stub}`, "live"),
    !entry.stub && entry.near_misses.length > 0 && chip("near miss", "warn"),
    entry.replayed && chip("replayed", "live"),
    entry.tolerated.length > 0 && chip("tolerated", "warn"),
    ...[entry.operation, entry.account].filter(Boolean).map((name) => chip(name, "faint")),
  ];
  const reason = entry.refusal || entry.failure;
  return [
    make("span", "number mono faint", entry.number),
    make("time", "faint", entry.started.slice(11, 19)),
    statusOf(entry),
    make("span", "route mono", make("b", "", entry.method), " ", entry.target),
    make("span", "chips", ...marks),
    reason && make("span", "reason faint", ...withCode(reason)),
  ];
}

function side(title, head, headers, ...parts) {
  const lines = [head, ...Object.entries(headers).map(([name, value]) => `${name}: ${value}`)];
  return make("div", "", make("h4", "", title), make("pre", "", lines.join("\n")), ...parts);
}

function detailsOf(entry, showWhole) {
  const part = (name, text) => [
    entry.shortened.includes(name) && notice("This is long, so its middle is left out. ", button("Show all", showWhole)),
    text && make("pre", "", text),
  ];
  const notes = [
    ...entry.near_misses.map((text) => make("p", "", make("b", "", "Not matched by "), text)),
    ...entry.tolerated.map((text) => make("p", "", make("b", "", "Tolerated: "), text)),
  ];
  const sent = { ...entry.masked_headers, ...entry.request_headers };
  const messages = entry.messages.map(({ sender, text }) => `${sender}: ${text}`).join("\n");
  return [
    notes.length > 0 && make("div", "notes", ...notes),
    side("Request", `${entry.method} ${entry.target}`, sent, ...part("request_body", indented(entry.request_body))),
    side(
      "Reply",
      entry.status ?? "None",
      entry.headers,
      ...part("body", indented(entry.body)),
      ...part("messages", messages),
      entry.clipped && notice("The rest was sent, and the journal did not keep it."),
    ),
  ];
}

async function showEntry(row) {
  const whole = row.whole;
  const entry = await control("GET", `/journal/${row.number}?whole=${whole}`).catch((error) => error);
  if (entry instanceof Error) {
    if (!row.lastChild.hasChildNodes()) row.lastChild.append(notice(entry.message));
    return;
  }
  if (whole !== row.whole) return;
  row.ended = Boolean(entry.ended);
  const showWhole = () => showEntry(Object.assign(row, { whole: true }));
  // A stream is drawn again with each frame, and must not jump back to its start.
  const blocks = () => [...row.querySelectorAll("pre")];
  const places = blocks().map((block) => block.scrollTop);
  if (draw(row.lastChild, entry, () => detailsOf(entry, showWhole))) {
    blocks().forEach((block, index) => (block.scrollTop = places[index] ?? 0));
  }
}

function newRow(number) {
  const row = make("details", "entry", make("summary", ""), make("div", "sides"));
  row.addEventListener("toggle", () => row.open && showEntry(row));
  return Object.assign(row, { number, whole: false, ended: false });
}

function showJournal({ total, entries }, kept, search) {
  // While an entry is being read, no row comes or goes.
  const holding = !rowsMayMove && [...rows.values()].some((row) => row.open);
  rowsMayMove = false;
  if (!holding) {
    const listed = new Set(entries.map(({ number }) => number));
    for (const [number, row] of rows) if (!listed.has(number) && (search || !row.open)) rows.delete(number);
    for (const number of listed) if (!rows.has(number)) rows.set(number, newRow(number));
    arrange($("entries"), [...rows.values()].sort((one, other) => other.number - one.number));
  }
  for (const entry of entries) {
    if (rows.has(entry.number)) draw(rows.get(entry.number).firstChild, entry, () => summaryOf(entry));
  }
  for (const row of rows.values()) if (row.open && !row.ended) showEntry(row);

  const waiting = entries.filter(({ number }) => !rows.has(number)).length;
  $("newer").hidden = !waiting;
  $("newer").textContent = `Show ${waiting}${waiting === rowsWanted ? "+" : ""} new`;
  $("older").hidden = entries.length < rowsWanted || entries.length === kept;
  $("count").textContent = total > entries.length ? `${entries.length} of ${total}` : total || "";
  $("quiet").hidden = rows.size > 0;
  const searched = kept < total ? `the latest ${kept} requests, which are all that the journal keeps` : "the journal";
  $("quiet").textContent = total ? `Nothing matches in ${searched}.` : "No requests yet.";
}

/** Follow the reader's wish for other rows, even if one is open. */
function relist(wanted = rowsWanted) {
  rowsWanted = wanted;
  rowsMayMove = true;
  refresh();
}

// Faults.

async function queueFault(name) {
  const argument = $("argument").value.trim();
  const fault = { name: argument ? `${name}=${argument}` : name, times: Number($("times").value) };
  // These were meant for this fault alone.
  $("argument").value = "";
  $("times").value = 1;
  await act("POST", "/faults", { ...fault, operation: $("operation").value || undefined });
}

function faultButton({ name, about, operations }) {
  const explain = () => {
    const fits = operations.length > 3 ? `${operations.length} operations` : operations.join(", ");
    $("about").replaceChildren(...withCode(about), fits && ` Fits ${fits}.`);
  };
  return Object.assign(button(name, () => queueFault(name)), { title: about, onmouseenter: explain, onfocus: explain });
}

function showOffered() {
  const aim = $("operation").value;
  const fitting = offered.filter(({ operations }) => !aim || !operations.length || operations.includes(aim));
  $("offered").replaceChildren(...fitting.map(faultButton));
}

function showQueue(queued) {
  draw($("queued"), queued, () =>
    queued.map(({ name, argument, operation, times }) => {
      const parts = [argument ? `${name}=${argument}` : name, operation && `on ${operation}`, times > 1 && `× ${times}`];
      return chip(parts.filter(Boolean).join(" "), "warn");
    }),
  );
  $("queue").hidden = !queued.length;
}

// Stubs and records.

function showStub(item, stub) {
  const { id, operation, status, answered, times, text } = stub;
  draw(item.firstChild, stub, () => [
    make("span", "faint", id),
    make("code", "route", operation),
    status && chip(status),
    chip(times ? `answered ${answered} of ${times}` : `answered ${answered}`, "faint"),
  ]);
  draw(item.lastChild, text, () => [...excerpt(stub), button("Remove", () => act("DELETE", `/stubs/${id}`))]);
}

function showResource(item, resource) {
  const { kind, id, name, state, text } = resource;
  const named = name && name !== id;
  const label = Object.assign(make("span", "route", named && `${name} `, make("code", named ? "faint" : "", id)), { title: id });
  const head = () => [make("span", "faint", kind), label, state && chip(state)];
  if (text === undefined) return draw(item, resource, head);
  draw(item.firstChild, [name, state], head);
  draw(item.lastChild, text, () => excerpt(resource));
}

function showResources(list, resources) {
  const create = ({ text }) => (text === undefined ? make("p", "line") : newItem());
  drawList(list, resources, ({ kind, id }) => `${kind} ${id}`, create, showResource);
}

function showStored({ stubs, records }) {
  $("stubs").hidden = !stubs.length;
  drawList($("stubs").lastElementChild, stubs, ({ id }) => id, newItem, showStub);
  $("records").hidden = !records.length;
  $("records").querySelector("h2 span").textContent = records.length < MAX_RECORDS ? records.length : `newest ${MAX_RECORDS}`;
  showResources($("records").lastElementChild, records);
}

// Accounts.

function newSetting([name, value]) {
  const type = typeof value === "boolean" ? "checkbox" : "text";
  return make("label", "", make("code", "", name), Object.assign(make("input", "mono"), { type, setting: name }));
}

/** This sets the input's default, which a browser shows only until the user has changed the input. */
function showSetting({ lastChild: input }, [, value]) {
  input.holdsText = typeof value === "string";
  input.defaultChecked = value === true;
  input.defaultValue = input.holdsText ? value : JSON.stringify(value);
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.holdsText && input.value !== "null") return input.value;
  try {
    return JSON.parse(input.value);
  } catch {
    return input.value; // the mock says what it expected
  }
}

async function saveSettings(form, account) {
  const isChanged = (input) => input.value !== input.defaultValue || input.checked !== input.defaultChecked;
  const changes = [...form.querySelectorAll("input")].filter(isChanged).map((input) => [input.setting, valueOf(input)]);
  if (await act("PATCH", `/accounts/${encodeURIComponent(account)}`, Object.fromEntries(changes))) {
    form.reset();
  }
}

function ledgerLine({ at, kind, amount, balance, buckets, pending }) {
  return make(
    "p",
    "line",
    Object.assign(make("time", "faint", at.slice(11, 19)), { title: at }),
    make("span", "route", kind, " ", make("span", "faint", buckets.join(", "))),
    pending && chip("to come", "live"),
    make("span", `figure mono ${amount < 0 ? "bad" : "good"}`, amount < 0 ? amount : `+${amount}`),
    make("span", "figure mono faint", `= ${balance}`),
  );
}

function newAccount({ name }) {
  const form = make("form", "", make("div", ""), make("button", "", "Save"));
  form.onsubmit = (event) => {
    event.preventDefault();
    saveSettings(form, name);
  };
  return make(
    "div",
    "account",
    make("h3", "", name),
    make("div", "resources items"),
    make("details", "settings", make("summary", "", "Settings"), form),
    make("details", "ledger", make("summary", "", "Ledger"), make("div", "items")),
  );
}

function showAccount(card, { settings, resources, ledger }) {
  showResources(card.querySelector(".resources"), resources);
  card.querySelector(".settings").hidden = !Object.keys(settings).length;
  drawList(card.querySelector("form div"), Object.entries(settings), ([name]) => name, newSetting, showSetting);
  card.querySelector(".ledger").hidden = !ledger.length;
  draw(card.querySelector(".ledger div"), ledger, () => ledger.map(ledgerLine));
}

// Keeping up.

/** Drop all that was drawn of a world that has since been restarted, reloaded or reset. */
function startOver(description, usage, faults) {
  rows.clear();
  $("holders").replaceChildren();
  complaint = "";
  offered = faults.offered;
  showWorld(description, usage);
  showOffered();
}

function showTrouble() {
  $("complaint").textContent = outage || complaint;
  $("trouble").hidden = !(outage || complaint);
  $("dismiss").hidden = Boolean(outage);
  if (outage) $("running").replaceChildren(chip("no answer", "bad"));
}

function showLocked(locked) {
  $("door").hidden = !locked;
  document.body.classList.toggle("ready", !locked);
}

async function refresh() {
  const turn = ++latest;
  const watchdog = setTimeout(() => {
    if (turn !== latest) return;
    outage = NO_ANSWER;
    showTrouble();
  }, PATIENCE_MS);
  try {
    const read = (...paths) => Promise.all(paths.map((path) => control("GET", path)));
    const search = $("filter").value.trim();
    const query = new URLSearchParams({ brief: true, last: rowsWanted, search });
    const [overview, journal] = await read("/overview", `/journal?${query}`);
    const fixed = overview.instance === instance ? null : await read("/", "/usage", "/faults");
    if (turn !== latest) return;
    if (fixed) startOver(...fixed);
    instance = overview.instance;
    showClock(overview.clock);
    showJournal(journal, overview.entries_kept, search);
    showQueue(overview.queued);
    showStored(overview);
    drawList($("holders"), overview.accounts, ({ name }) => name, newAccount, showAccount);
    showLocked(false);
    outage = "";
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof Locked) showLocked(true);
    outage = error.message;
  } finally {
    clearTimeout(watchdog);
  }
  showTrouble();
}

async function follow() {
  if (!document.hidden) await refresh();
  setTimeout(follow, POLL_MS);
}

function useToken(text) {
  token = text.trim();
  sessionStorage.setItem("token", token);
}

// A fragment never reaches a server or its logs, and is taken out of the address at once.
function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  // Unlike `decodeURIComponent`, this takes a stray percent sign.
  useToken(new URLSearchParams(location.hash.slice(1).replace(/[+&]/g, encodeURIComponent)).get("token"));
  history.replaceState(null, "", location.pathname);
}

for (const each of document.querySelectorAll("[data-seconds]")) {
  each.onclick = () => act("POST", "/clock", { seconds: Number(each.dataset.seconds) });
}
$("door").onsubmit = (event) => {
  event.preventDefault();
  useToken($("token").value);
  $("token").value = "";
  refresh();
};
$("dismiss").onclick = () => {
  complaint = "";
  showTrouble();
};
$("reset").onclick = () => confirm("Drop all that this world holds?") && act("POST", "/reset");
$("clear").onclick = () => act("DELETE", "/faults");
$("copy").onclick = copyExample;
$("operation").onchange = showOffered;
$("filter").oninput = () => relist(PAGE_OF_ROWS);
$("newer").onclick = () => relist();
$("older").onclick = () => relist(rowsWanted + PAGE_OF_ROWS);
$("document").href = `${ROOT}/openapi.json`;
window.onhashchange = takeToken;
takeToken();
follow();
