"use strict";
// What the page's other scripts share. Text goes into the page as text nodes, never as markup.

const DAY = 86400000;
const touch = matchMedia("(pointer: coarse)").matches;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null));
  return made;
}

// The first `left` columns are text, and the rest numbers.
function tableOf(header, rows, left = 1) {
  const line = (tag, cells) =>
    element("tr", "", ...cells.map((cell, place) => element(tag, place < left ? "text" : "number", cell)));
  const body = element("tbody", "", ...rows.map((row) => line("td", row)));
  return element("table", "", header && element("thead", "", line("th", header)), body);
}

// Undoes `encode` in html.py.
function decoded({ body, arrays }) {
  const resolved = (value) => {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map(resolved);
    if (typeof value.array === "number") return arrays[value.array];
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, resolved(each)]));
  };
  return resolved(body);
}

// A date is ISO text, which sorts as it should.
const milliseconds = (date) => Date.parse(date.length > 10 ? date.replace(" ", "T") + "Z" : date);
const dateAt = (time) => new Date(time).toISOString().slice(0, 10);
const isDate = (text) => /^[12]\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));

function number(value, decimals = 2, signDisplay = "negative") {
  if (!Number.isFinite(value)) return "-";
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en-US", { ...digits, signDisplay });
}

// A small gain or loss gets the decimals that it needs to be seen.
function percent(value, signDisplay = "negative", decimals = 1) {
  if (!Number.isFinite(value)) return "-";
  while (Math.abs(value) > 1e-9 && decimals < 4 && Math.abs(value) * 100 < 0.5 / 10 ** decimals) decimals++;
  return `${number(100 * value, decimals, signDisplay)}%`;
}

const significant = (value, digits) => value.toLocaleString("en-US", { maximumSignificantDigits: digits });
const plural = (count, noun) => `${number(count, 0)} ${noun}${count === 1 ? "" : "s"}`;
const side = (signed) => (signed > 0 ? "Long" : signed < 0 ? "Short" : "Flat");
const sharesText = (shares) => `${significant(Math.abs(shares), 6)} shares`;
const positionText = (shares, weight) =>
  shares ? `${side(shares)} ${sharesText(shares)}, ${percent(weight)} of equity` : side(0);

// The reader's choices are kept in the address, so that they survive a reload and can be shared.
const choices = new URLSearchParams(location.search);
function remember(changes) {
  for (const [name, value] of Object.entries(changes)) value ? choices.set(name, value) : choices.delete(name);
  history.replaceState(null, "", `${location.pathname}${choices.size ? "?" : ""}${choices}${location.hash}`);
}
