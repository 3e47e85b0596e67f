"use strict";
// Searches, filters and sorts the runs, and keeps the page up to date.

const REFRESH_SECONDS = 10;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);
const choices = new URLSearchParams(location.search);
const ticked = () => all("#runs tbody input:checked");
let shownRuns = one("#runs").innerHTML;

function remember(name, value) {
  value ? choices.set(name, value) : choices.delete(name);
  history.replaceState(null, "", `/${choices.size ? "?" : ""}${choices}`);
}

// A ticked run stays in view, so that runs found by different searches can be compared.
function filter() {
  const words = (choices.get("search") ?? "").toLowerCase().split(/\s+/);
  const rows = all("#runs tbody tr");
  for (const row of rows) {
    const text = `${row.textContent} ${row.dataset.targets}`.toLowerCase();
    const fits = ["kind", "finding"].every((name) => [null, row.dataset[name]].includes(choices.get(name)));
    row.hidden = !(fits && words.every((word) => text.includes(word))) && !row.querySelector(":checked");
  }
  one("#count").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  one("#compare").disabled = ticked().length < 2;
  one("#compare").textContent = ticked().length < 2 ? "Tick runs to compare" : `Compare ${ticked().length} runs`;
}

// A minus before the column's name descends. A missing figure comes last either way.
function sort() {
  const order = choices.get("sort") ?? "-run";
  const [name, direction] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
  const headings = all("#runs th");
  const column = headings.findIndex((heading) => heading.dataset.sort === name);
  headings.forEach((heading, place) => (heading.ariaSort = place !== column ? null : direction > 0 ? "ascending" : "descending"));
  if (column < 0) return;
  const keyed = all("#runs tbody tr").map((row) => {
    const { dataset, textContent } = row.cells[column];
    return [row, "value" in dataset ? parseFloat(dataset.value) : textContent.trim().toLowerCase()];
  });
  keyed.sort(([, a], [, b]) => Number.isNaN(a) - Number.isNaN(b) || direction * ((a > b) - (a < b)));
  one("#runs tbody").append(...keyed.map(([row]) => row));
}

function setUpRuns() {
  if (!one("#runs form")) return;
  for (const control of all("[data-filter]")) {
    control.value = choices.get(control.dataset.filter) ?? "";
    control.oninput = () => (remember(control.dataset.filter, control.value), filter());
    control.onkeydown = (event) => event.key !== "Enter";
  }
  for (const heading of all("#runs th[data-sort]")) {
    const first = heading.classList.contains("number") ? "descending" : "ascending";
    heading.onclick = () => {
      const descends = heading.ariaSort ? heading.ariaSort === "ascending" : first === "descending";
      remember("sort", `${descends ? "-" : ""}${heading.dataset.sort}`);
      sort();
    };
  }
  one("#runs tbody").onchange = filter;
  sort();
  filter();
}

function replaceRuns(latest) {
  const kept = ticked().map((box) => box.value);
  shownRuns = latest.innerHTML;
  // The controls stay where they can, since the reader may be typing.
  const part = one("#runs form") && latest.querySelector("form") ? "#runs tbody" : "#runs";
  one(part).replaceWith(latest.ownerDocument.querySelector(part));
  for (const box of all("#runs tbody input")) box.checked = kept.includes(box.value);
  setUpRuns();
}

async function refresh() {
  const reply = await fetch(location.href).catch(() => null);
  one("#offline").hidden = Boolean(reply?.ok);
  if (!reply?.ok) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of ["#updated", "#accounts"]) {
    const latest = page.querySelector(part);
    if (latest.innerHTML !== one(part).innerHTML) one(part).replaceWith(latest);
  }
  if (page.querySelector("#runs").innerHTML !== shownRuns) replaceRuns(page.querySelector("#runs"));
}

setUpRuns();
addEventListener("pageshow", setUpRuns); // Going back restores the ticks.
setInterval(() => document.hidden || refresh(), 1000 * REFRESH_SECONDS);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.body.ariaBusy = "false";
