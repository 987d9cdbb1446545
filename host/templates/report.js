// @ts-check
"use strict";

const form = /** @type {HTMLFormElement} */ (document.getElementById("filter"));
const table = /** @type {HTMLTableElement} */ (document.getElementById("findings"));
const more = /** @type {HTMLButtonElement} */ (document.getElementById("more"));
const pageRows = Number(table.dataset.pageRows);

/** The controls that filter on the first columns, in their order. */
const selects = ["status", "policy", "namespace"];

const findings = Array.from(table.tBodies[0].rows, (row) => {
  const cells = Array.from(row.cells, (cell) => cell.textContent ?? "");
  return { row, cells, text: cells.join(" ").toLowerCase() };
});

/** @param {string} name */
function control(name) {
  return /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
}

/** @param {number} limit The most rows to show. */
function show(limit) {
  const words = control("words").value.toLowerCase().split(/\s+/);
  const chosen = selects.map((name) => control(name).value);
  let matching = 0;
  for (const { row, cells, text } of findings) {
    const matches =
      chosen.every((value, column) => value === "" || value === cells[column]) &&
      words.every((word) => text.includes(word));
    row.hidden = !matches || ++matching > limit;
  }
  control("count").value = `${matching} of ${findings.length}`;
  more.hidden = matching <= limit;
  more.textContent = `Show more (${matching - limit} left)`;
  more.onclick = () => show(limit * 2);
}

form.addEventListener("input", () => show(pageRows));
form.addEventListener("submit", (event) => event.preventDefault());
document.getElementById("breakdowns")?.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) {
    const select = control(target.name);
    select.value = select.value === target.value ? "" : target.value;
    show(pageRows);
  }
});
show(pageRows);
