// The set tabs and the list of errors. Data reaches the page only as text nodes.
"use strict";

const PAGE_SIZE = 25;
const CONTEXT = 200; // characters shown on each side of a mention
const SHOWN_TURNS = 20;
const STAGES = ["Prior", "Shortlist", "Local", "Global", "Final"];

const byId = (id) => document.getElementById(id);
const { entities, texts, items, sets, labels } = JSON.parse(byId("data").textContent);
const panels = [...document.querySelectorAll(".panel")];
const tabs = [...document.querySelectorAll("#sets button")];
const kinds = [...byId("kinds").children];
const view = { set: panels.length - 1, kind: "", page: 0, items: [] };

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== false && child != null));
  return made;
}

const count = (number) => number.toLocaleString("en");
const decimal = (score) => (score == null ? "-" : score.toFixed(2));
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
// Offsets count code points, and JavaScript's strings do not.
const characters = (text) => (text.characters ??= Array.from(text.text));
const surface = (text, [start, end]) => characters(text).slice(start, end).join("");

function entity(place) {
  const [id, title] = entities[place];
  const plain = id === null || id.replaceAll("_", " ") === title.replaceAll("_", " ");
  return element("bdi", id === null && "nil", title, !plain && element("small", "", id));
}

function excerpt(text, [start, end]) {
  const before = (start > CONTEXT ? "…" : "") + surface(text, [Math.max(0, start - CONTEXT), start]);
  const after = surface(text, [end, end + CONTEXT]) + (end + CONTEXT < characters(text).length ? "…" : "");
  const made = element("span", "excerpt", before, element("mark", "", surface(text, [start, end])), after);
  made.dir = "auto";
  return made;
}

function table(title, headers, rows) {
  const head = element("tr", "", ...headers.map((name) => element("th", "", name)));
  const made = element("table", title.toLowerCase(), element("thead", "", head), element("tbody", "", ...rows));
  return element("div", "", element("h4", "", title), made);
}

const row = (className, ...cells) => element("tr", className, ...cells.map((cell) => element("td", "", cell)));

function candidateNote(item) {
  if (item.outside) return "The KB has no entity with the labelled id.";
  if (item.candidates === undefined) return "";
  const offered = `The KB offers ${item.candidates} candidate${item.candidates === 1 ? "" : "s"}`;
  if (item.rank) return `${offered}; the labelled entity is number ${item.rank}.`;
  const linkable = entities[item.label][0] !== null;
  return offered + (linkable && item.candidates ? ", and the labelled entity is not one." : ".");
}

function details(item, text) {
  const role = (place) => (place === item.label ? "label" : place === item.answer ? "answer" : "");
  const options = item.options.map(([place, ...scores]) => row(role(place), entity(place), ...scores.map(decimal)));
  const own = text.turns.findIndex(([start, end]) => `${[start, end]}` === `${item.found ?? item.span}`);
  const first = Math.max(0, own + 1 - SHOWN_TURNS);
  const turns = text.turns.slice(first, first + SHOWN_TURNS).map(([start, end, place, score], offset) => {
    const cells = [`${first + offset + 1}`, surface(text, [start, end]), entity(place), decimal(score)];
    return row(first + offset === own && "own", ...cells);
  });
  const where = `${text.id === null ? "" : `Text ${text.id}, `}span ${item.span.join("-")}.`;
  return element(
    "div",
    "details",
    options.length > 0 && table("Candidates", ["Entity", ...STAGES].slice(0, item.options[0].length), options),
    turns.length > 0 && table("Turns", ["Turn", "Mention", "Answer", "Score"], turns),
    element("p", "caption", `${candidateNote(item)} ${where}`),
  );
}

function entry(item) {
  const text = texts[item.text];
  const fact = (name, ...value) => element("span", "fact", element("small", "", name), ...value);
  const tag = (kind) => kind && element("span", `tag ${kind}`, labels[kind]);
  const origin = [sets.length > 1 && sets[text.set], text.raw && "raw text"].filter(Boolean).join(", ");
  const summary = element(
    "summary",
    "",
    element("span", "tags", tag(item.cause), tag(item.change), element("small", "", origin)),
    excerpt(text, item.span),
    element(
      "span",
      "facts",
      fact("Label", item.label === undefined ? element("span", "nil", "none") : entity(item.label)),
      fact("Answer", item.answer === undefined ? element("span", "nil", "none") : entity(item.answer)),
      item.found && fact("Found as", surface(text, item.found)),
      item.score !== undefined && fact("Score", decimal(item.score)),
      item.before !== undefined && fact("Baseline", entity(item.before)),
    ),
  );
  const made = element("details", "card", summary);
  made.addEventListener("toggle", () => made.append(details(item, text)), { once: true });
  return made;
}

function matches(item, query) {
  const text = texts[item.text];
  text.searched ??= folded(`${text.text}\n${text.id ?? ""}`);
  item.searched ??= folded([item.label, item.answer].flatMap((place) => entities[place] ?? []).join("\n"));
  return text.searched.includes(query) || item.searched.includes(query);
}

const isOfKind = (item, kind) => (kind ? item.cause === kind || item.change === kind : Boolean(item.cause));

function sorted(chosen, order) {
  if (order === "surest") return chosen.sort((a, b) => (b.score ?? -1) - (a.score ?? -1));
  if (order !== "commonest") return chosen;
  const groups = new Map();
  for (const item of chosen) {
    const key = `${item.label} ${item.answer} ${surface(texts[item.text], item.span).toLowerCase()}`;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length).flat();
}

function filter() {
  const query = folded(byId("search").value.trim());
  const source = byId("source").value;
  const inView = items.filter((item) => {
    const text = texts[item.text];
    const inSet = view.set === sets.length || text.set === view.set;
    return inSet && (!source || text.raw === (source === "raw")) && (!query || matches(item, query));
  });
  for (const button of kinds) {
    const number = inView.filter((item) => isOfKind(item, button.value)).length;
    button.firstChild.textContent = count(number);
    button.classList.toggle("empty", number === 0);
    button.setAttribute("aria-pressed", button.value === view.kind);
  }
  view.items = sorted(inView.filter((item) => isOfKind(item, view.kind)), byId("order").value);
  showPage(0);
}

function showPage(page) {
  view.page = page;
  const first = page * PAGE_SIZE;
  const shown = view.items.slice(first, first + PAGE_SIZE);
  const raw = view.items.filter((item) => texts[item.text].raw).length;
  const mixed = raw > 0 && raw < view.items.length ? `, of which ${count(raw)} only on raw text` : "";
  const range = `${count(first + 1)}-${count(first + shown.length)} of ${count(view.items.length)}${mixed}.`;
  const meaning = kinds.find((button) => button.value === view.kind).title;
  byId("status").textContent = shown.length ? `${meaning} Showing ${range}` : "Nothing to show.";
  byId("list").replaceChildren(...shown.map(entry));
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_SIZE >= view.items.length;
  byId("pages").hidden = view.items.length <= PAGE_SIZE;
}

function turnPage(step) {
  showPage(view.page + step);
  byId("errors").scrollIntoView();
}

function showSet(set) {
  view.set = set;
  panels.forEach((panel, place) => panel.classList.toggle("other", place !== set));
  tabs.forEach((tab, place) => tab.setAttribute("aria-pressed", place === set));
  filter();
}

for (const tab of tabs) tab.addEventListener("click", () => showSet(Number(tab.value)));
for (const button of kinds) {
  button.addEventListener("click", () => {
    view.kind = button.value;
    filter();
  });
}
for (const id of ["search", "source", "order"]) byId(id).addEventListener("input", filter);
byId("previous").addEventListener("click", () => turnPage(-1));
byId("next").addEventListener("click", () => turnPage(1));
byId("source").hidden = new Set(texts.map((text) => text.raw)).size < 2;
if (tabs.length) {
  byId("sets").hidden = false;
  byId("sets").prepend(tabs.at(-1)); // all sets pooled come first
}
showSet(view.set);
