// Sorting and filtering of tables. Every page reads without it.
(() => {
  document.documentElement.classList.add("scripted");
  const collator = new Intl.Collator(undefined, { numeric: true });

  function sortBy(header) {
    const body = header.closest("table").tBodies[0];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const cells = [...body.rows].map((row) => row.cells[header.cellIndex]);
    const byValue = cells.some((cell) => cell.dataset.value);
    cells.sort((a, b) => {
      if (!byValue) return sign * collator.compare(a.textContent, b.textContent);
      const [x, y] = [a.dataset.value, b.dataset.value];
      // Rows without a number go last in either direction.
      return x && y ? sign * (x - y) : !x - !y;
    });
    body.append(...cells.map((cell) => cell.parentNode));
  }

  for (const header of document.querySelectorAll("table.data th")) {
    if (header.closest("table").rows.length < 3) continue;
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(header));
    header.append(button);
  }

  for (const area of document.querySelectorAll(".filtered")) {
    const rows = [...area.querySelectorAll("tbody tr")];
    area.querySelector(".controls").addEventListener("input", () => {
      const terms = area.querySelector("input").value.toLowerCase().split(/\s+/);
      const selector = area.querySelector("select")?.value;
      for (const row of rows) {
        const text = row.textContent.toLowerCase();
        row.hidden = !terms.every((term) => text.includes(term)) || Boolean(selector && !row.querySelector(selector));
      }
      for (const group of area.querySelectorAll(".group")) {
        group.hidden = !group.querySelector("tbody tr:not([hidden])");
      }
      const shown = rows.filter((row) => !row.hidden).length;
      area.querySelector("output").value = shown < rows.length ? `${shown} of ${rows.length}` : "";
    });
  }

  function unfoldTarget() {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    if (target instanceof HTMLDetailsElement) target.open = true;
  }
  addEventListener("hashchange", unfoldTarget);
  unfoldTarget();

  for (const figure of document.querySelectorAll(".grid figure")) {
    figure.querySelector("img").addEventListener("click", () => figure.classList.toggle("enlarged"));
  }
})();
