"use strict";

const KINDS = ["automatic", "review", "blocker"];
const CAUSES_AT_FIRST = 4;
const GROUPS_AT_FIRST = 8;
const FILES_A_PAGE = 50;
const LINES_A_PAGE = 300;
const MOST_WORDS = 200;
const MARKS = {
  " ": [" ", ""],
  "-": ["-", "removed"],
  "+": ["+", "added"],
  "<": ["-", "removed", 1],
  ">": ["+", "added", -1],
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const notes = data.notes.map(([kind, badge, rule, message, remedy, isMade]) => ({ kind, badge, rule, message, remedy, isMade }));
const UNFILTERED = { kind: "", rule: "", folder: "", search: "" };
const state = { target: data.first, ...UNFILTERED };

// Strings among `children` become text nodes. Nothing on this page is ever parsed as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// `key` names the button from one drawing of the page to the next, so that it keeps the focus.
function button(key, className, onClick, ...children) {
  const node = element("button", className, ...children);
  node.dataset.key = key;
  node.addEventListener("click", onClick);
  return node;
}

const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const prose = (text) => text.split("`").map((piece, index) => (index % 2 ? element("code", "", piece) : piece));
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);
const tally = (findings) => KINDS.map((kind) => findings.filter((finding) => finding.note.kind === kind).length);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function focus(node) {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

// Draws the page anew. What had the focus, or else its nearest kin, has it again, at the same height in the window.
function redraw() {
  const old = document.activeElement;
  const top = old.getBoundingClientRect().top;
  const panel = old.closest("#groups > *, #lead, #files");
  show();
  if (old === document.body) return;
  const buttons = old.isConnected ? [old] : [...panel.querySelectorAll("[data-key]")];
  const same = buttons.find((node) => node.dataset.key === old.dataset.key);
  const now = same ?? panel.querySelector(".group, .cause, summary") ?? buttons[0] ?? byId("shown");
  focus(now);
  if (same) scrollBy(0, now.getBoundingClientRect().top - top);
  else now.scrollIntoView({ block: "nearest" });
}

// Fills `parent` a page at a time, with a button for the next.
function paged(parent, items, render, first, later = first) {
  const show = (start, end) => {
    for (const item of items.slice(start, end)) parent.append(render(item));
    if (end >= items.length) return;
    const next = () => {
      show(end, end + later);
      const added = more.nextElementSibling;
      focus(added.querySelector("summary") ?? added);
      more.remove();
    };
    const more = button("more", "more link", next, `Show more (${number(items.length - end)} left)`);
    parent.append(more);
  };
  parent.replaceChildren();
  show(0, first);
}

// Filters

// Files with a blocker come first. A null among a file's rows stands for lines that are left out.
function findingsOf(target) {
  if (target.findings) return target.findings;
  const files = target.files.map(([path, index]) => {
    const [rows, placed, shared] = data.excerpts[index];
    const file = { path, rows: rows.map((row) => (row === null ? null : data.rows[row])), shared };
    return placed.map(([note, below, site, spans]) => ({ file, path, note: notes[note], below, site, spans }));
  });
  const blocks = (findings) => findings.some(({ note }) => note.kind === "blocker");
  return (target.findings = files.sort((a, b) => blocks(b) - blocks(a)).flat());
}

// Text as the page shows it, and so without the backticks that mark code.
const plain = (text) => text.replaceAll("`", "").toLowerCase();
const spansOf = ({ file, note, spans }) => (note.isMade ? [...spans, ...file.shared] : spans);

function textOf({ file, note }, spans) {
  const code = spans.flatMap(([start, end]) => file.rows.slice(start, end).map((row) => row?.[3]));
  return plain([file.path, note.badge, note.rule, note.message, note.remedy, ...code].join("\n"));
}

// Every word must be there. The lines around a site are searched only if no site itself has them all.
function searched(findings) {
  const words = plain(state.search).split(/\s+/);
  const has = (text) => words.every((word) => text.includes(word));
  const found = findings.filter((finding) => has((finding.text ??= textOf(finding, [finding.site]))));
  return found.length ? found : findings.filter((finding) => has(textOf(finding, spansOf(finding))));
}

// A folder that ends in "*" stands for its own files, without those of its subfolders.
const TESTS = {
  kind: (finding) => finding.note.kind === state.kind,
  rule: (finding) => finding.note.rule === state.rule,
  folder: ({ path }) => path.startsWith(state.folder) || `${folderOf(path)}*` === state.folder,
};

function filtered(except) {
  const tests = Object.keys(TESTS).filter((name) => state[name] && name !== except);
  const all = findingsOf(data.targets[state.target]);
  return (state.search ? searched(all) : all).filter((finding) => tests.every((name) => TESTS[name](finding)));
}

// Each choice is one step of the browser's history, and so is all that is typed between two choices.
function change(values, isTyped = false) {
  if (Object.entries(values).every(([name, value]) => state[name] === value)) return;
  Object.assign(state, values);
  const set = Object.entries(state).filter(([name, value]) => value && (name !== "target" || value !== data.first));
  try {
    history[isTyped && history.state?.isTyped ? "replaceState" : "pushState"]({ isTyped }, "", `#${new URLSearchParams(set)}`);
  } catch {
    // A viewer that sandboxes the page keeps the address to itself.
  }
  redraw();
}

const toggle = (name, value) => change({ [name]: state[name] === value ? "" : value });

function goTo(node) {
  focus(node);
  node.scrollIntoView();
}

// What will stop the program, and what was not ported

function showLead(all) {
  const blockers = all.filter(({ note }) => note.kind === "blocker");
  const causes = [...groupBy(blockers, ({ note }) => note.rule)].sort((a, b) => b[1].length - a[1].length);
  const render = ([rule, findings]) => {
    const [{ note }] = [...groupBy(findings, (finding) => finding.note).values()].sort((a, b) => b.length - a.length)[0];
    const others = new Set(findings.map((finding) => finding.note.message)).size - 1;
    const open = () => {
      change({ ...UNFILTERED, kind: "blocker", rule });
      goTo(byId("shown"));
    };
    const more = others ? `, and ${number(others)} more like it` : "";
    const text = element("span", "", ...prose(note.message), more, element("span", "muted", ...prose(note.remedy)));
    return button(rule, "cause", open, element("span", "count", number(findings.length)), text);
  };
  const verdict = blockers.length
    ? `${plural(blockers.length, "finding")} will stop the program or leave it on the CPU`
    : "Nothing that Porter found will stop the program";
  byId("lead").className = `panel ${blockers.length ? "blocker" : "automatic"}`;
  byId("verdict").replaceChildren(...prose(`${verdict}, with \`--target ${state.target}\``));
  paged(byId("causes"), causes, render, CAUSES_AT_FIRST, 100);
}

function showErrors(errors) {
  const [head, list] = byId("errors").children;
  const files = plural(new Set(errors.map(([path]) => path)).size, "file");
  head.textContent = `${files} could not be wholly ported for ${state.target}`;
  byId("to-errors").textContent = `${head.textContent}, and the counts leave that work out`;
  byId("errors").hidden = byId("to-errors").hidden = !errors.length;
  list.replaceChildren(...errors.map(([path, cause]) => element("li", "", element("code", "", path), `: ${cause}`)));
}

// Counts by rule and by folder

function showGroups(parent, name, groups, labelOf) {
  const sorted = [...groups].sort((a, b) => b[1].length - a[1].length);
  const render = ([key, findings]) => {
    const bar = element("span", "bar");
    tally(findings).forEach((count, index) => {
      if (!count) return;
      const part = bar.appendChild(element("span", KINDS[index]));
      part.style.width = `${(100 * count) / sorted[0][1].length}%`;
      part.title = `${KINDS[index]}: ${number(count)}`;
    });
    const label = element("span", "", labelOf(key));
    const row = button(key, "group", () => toggle(name, key), label, bar, element("span", "count", number(findings.length)));
    row.dataset[name] = label.title = key;
    row.setAttribute("aria-pressed", state[name] === key);
    return row;
  };
  const chosen = sorted.findIndex(([key]) => key === state[name]);
  paged(parent, sorted, render, Math.max(GROUPS_AT_FIRST, chosen + 1), 100);
}

function showFolders(findings) {
  let common = findings.length ? folderOf(findings[0].path) : state.folder.replace(/\*$/, "");
  for (const { path } of findings) while (!path.startsWith(common)) common = folderOf(common.slice(0, -1));
  const keyOf = ({ path }) => path.slice(0, path.indexOf("/", common.length) + 1) || `${common}*`;
  const labelOf = (key) => (key.endsWith("*") ? "(files here)" : key.slice(common.length));
  showGroups(byId("by-folder"), "folder", groupBy(findings, keyOf), labelOf);
  const parts = common.match(/[^/]*\//g) ?? [];
  const crumb = (text, folder) => (state.folder ? button(`up ${folder}`, "link", () => change({ folder }), text) : text);
  const crumbs = parts.map((part, index) => crumb(part, parts.slice(0, index + 1).join("")));
  byId("crumbs").replaceChildren(...(state.folder ? [crumb("all", ""), " › "] : []), ...crumbs);
}

function showRulePage() {
  const page = byId("page");
  page.hidden = !Object.hasOwn(data.rules, state.rule);
  if (page.hidden) return;
  const blocks = data.rules[state.rule].split(/^```.*\n?/m).flatMap((block, index) => {
    const paragraphs = block.split("\n\n").filter((text) => text.trim());
    return index % 2 ? element("pre", "", block) : paragraphs.map((text) => element("p", "", ...prose(text)));
  });
  page.replaceChildren(element("h2", "", state.rule), ...blocks);
}

// Diffs

// The text of `line`, with a mark on the words that are not in its longest common subsequence with `other`.
function marked(line, other, isOld) {
  const [old, now] = (isOld ? [line, other] : [other, line]).map((text) => text.match(/\w+|\s+|[^]/gu) ?? []);
  if (Math.max(old.length, now.length) > MOST_WORDS) return [line];
  const lengths = Array.from({ length: old.length + 1 }, () => new Uint8Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      lengths[i][j] = old[i] === now[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const runs = [];
  for (let i = 0, j = 0; i < old.length || j < now.length; ) {
    const isKept = old[i] === now[j];
    const isGone = !isKept && (j === now.length || (i < old.length && lengths[i + 1][j] >= lengths[i][j + 1]));
    const word = isKept || isGone ? old[i] : now[j];
    if (isKept || isGone) i++;
    if (!isGone) j++;
    if (!isKept && isGone !== isOld) continue;
    if (runs.at(-1)?.isKept === isKept) runs.at(-1).text += word;
    else runs.push({ isKept, text: word });
  }
  const joinsChanges = (text, index) => index > 0 && index < runs.length - 1 && /^[./:]+$/.test(text);
  return runs.map(({ isKept, text }, index) => (isKept && !joinsChanges(text, index) ? text : element("mark", "", text)));
}

function lineView(rows, index, kind = "") {
  const [mark, , lineNumber, text] = rows[index];
  const [sign, className, toOtherForm] = MARKS[mark];
  const other = toOtherForm && rows[index + toOtherForm];
  const source = other ? marked(text, other[3], sign === "-") : [text];
  // The numbers are those of the file as it is, so an added line has none.
  const label = sign === "+" ? "" : `${lineNumber}`;
  const cells = [element("span", "", label), element("span", "", sign), element("span", "source", ...source)];
  return element("div", `line ${className} ${kind}`, ...cells);
}

function noteView({ path, below, note }, count) {
  const badge = element("span", "badge", count > 1 ? `${note.badge} ×${count}` : note.badge);
  const rule = button(`${path} ${below} ${note.message}`, "link", () => toggle("rule", note.rule), note.rule);
  const remedy = note.remedy ? [element("p", "muted", ...prose(note.remedy))] : [];
  return element("div", `note ${note.kind}`, badge, " ", rule, " ", ...prose(note.message), ...remedy);
}

// What a file shows, as functions that each make one row when its turn comes.
function rowsOf({ rows, shared }, findings) {
  const isShown = rows.map(() => false);
  const kinds = rows.map(() => "");
  const spans = [...findings.flatMap(({ spans }) => spans), ...(findings.some(({ note }) => note.isMade) ? shared : [])];
  for (const span of spans) isShown.fill(true, ...span);
  for (const { note, site } of findings) if (!note.isMade) kinds.fill(note.kind, ...site);
  const byRow = groupBy(findings, (finding) => finding.below);
  const makers = [];
  rows.forEach((row, index) => {
    if (!row || !isShown[index]) return;
    const [cell, follows] = [row[1], rows[index - 1] && isShown[index - 1]];
    if (!follows && (cell || makers.length)) makers.push(() => element("div", "gap", cell ? `cell ${cell}` : ""));
    makers.push(() => lineView(rows, index, kinds[index]));
    for (const alike of groupBy(byRow.get(index) ?? [], (finding) => finding.note).values()) {
      makers.push(() => noteView(alike[0], alike.length));
    }
  });
  return makers;
}

function showFiles(findings) {
  // The file with the focus is drawn, however far down it has come to lie.
  const held = document.activeElement.closest(".file")?.file;
  const heldRows = document.activeElement.closest(".diff")?.children.length ?? 0;
  let room = LINES_A_PAGE;
  const render = ([file, own]) => {
    const folder = folderOf(file.path);
    const path = element("span", "path", element("span", "muted", folder), element("b", "", file.path.slice(folder.length)));
    const counts = tally(own).flatMap((n, index) => (n ? element("span", `count key ${KINDS[index]}`, number(n)) : []));
    const view = element("details", "file", element("summary", "", path, ...counts));
    view.file = file;
    view.firstChild.dataset.key = file.path;
    const fill = () => {
      if (view.children.length > 1) return;
      const makers = rowsOf(file, own);
      room -= makers.length;
      const first = Math.max(LINES_A_PAGE, file === held ? heldRows : 0);
      paged(view.appendChild(element("div", "diff")), makers, (make) => make(), first, LINES_A_PAGE);
    };
    view.addEventListener("toggle", fill);
    const isGenerated = file.rows.every((row) => row?.[0] === "+");
    view.open = (room > 0 && !isGenerated) || (file === held && heldRows > 0);
    if (view.open) fill();
    return view;
  };
  const files = [...groupBy(findings, (finding) => finding.file)];
  const summary = `${plural(findings.length, "finding")} in ${plural(files.length, "file")}`;
  byId("shown").textContent = findings.length ? summary : "No findings";
  paged(byId("files"), files, render, Math.max(FILES_A_PAGE, files.findIndex(([file]) => file === held) + 1), FILES_A_PAGE);
}

// The whole page

function show() {
  const target = data.targets[state.target];
  const all = findingsOf(target);
  byId("target").textContent = state.target;
  byId("about").replaceChildren(...prose(target.about));
  tally(all).forEach((count, index) => (byId(`total-${KINDS[index]}`).textContent = number(count)));
  for (const row of byId("targets").tBodies[0].rows) row.ariaCurrent = row.dataset.target === state.target;
  for (const chip of byId("kinds").children) chip.setAttribute("aria-pressed", chip.dataset.kind === state.kind);

  const rules = [...new Set([state.rule, ...all.map((finding) => finding.note.rule)])].filter(Boolean).sort();
  byId("rule").replaceChildren(new Option("All rules", ""), ...rules.map((rule) => new Option(rule)));
  byId("rule").value = state.rule;
  if (byId("search").value !== state.search) byId("search").value = state.search;
  byId("clear").ariaDisabled = Object.keys(UNFILTERED).every((name) => !state[name]);

  const findings = filtered();
  showGroups(byId("by-rule"), "rule", groupBy(filtered("rule"), (finding) => finding.note.rule), (rule) => rule);
  showFolders(findings);
  showRulePage();
  showFiles(findings);
  showLead(all);
  showErrors(target.errors);
}

function showAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of Object.keys(state)) state[name] = given.get(name) ?? "";
  if (!Object.hasOwn(data.targets, state.target)) state.target = data.first;
  redraw();
}

for (const row of byId("targets").tBodies[0].rows) {
  row.addEventListener("click", () => change({ target: row.dataset.target }));
}
for (const chip of byId("kinds").children) chip.addEventListener("click", () => toggle("kind", chip.dataset.kind));
byId("rule").addEventListener("change", (event) => change({ rule: event.target.value }));
byId("search").addEventListener("input", (event) => change({ search: event.target.value }, true));
byId("clear").addEventListener("click", () => change(UNFILTERED));
byId("to-errors").addEventListener("click", () => goTo(byId("errors")));
addEventListener("popstate", showAddress);
byId("details").hidden = byId("lead").hidden = false;
showAddress();
