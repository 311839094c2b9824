// The data, and the pieces that every section is made of. Names reach the page as text nodes only.

/**
 * @typedef {[parent: number, name: string, site: number, calls: number, total: number, own: number,
 *   estimates: number, imbalance: number, rate: string]} Row
 * @typedef {{title: string, values: number[], texts: string[]}} MeasureColumn
 * @typedef {{name: string, calls: number, time: number, rate: string}} Bar
 * @typedef {{bar: Bar, site: number, inclusive: number}} Line
 * @typedef {{title: string, whole: number, lines: Line[]}} Flat
 * @typedef {{name: string, values: number[]}} Series
 * @typedef {[from: number, to: number, messages: number, bytes: number]} Traffic
 * @typedef {Node | string} Child
 */

/**
 * @type {{summary: string[], facts: [string, string][], warnings: string[], wall: number,
 *   places: string[], rows: Row[], measures: MeasureColumn[], tables: Flat[], labels: Bar[],
 *   steps: number[], all_steps: number, series: Series[], heat: Series[], roofline: Series[], ranks: string[], traffic: Traffic[],
 *   code?: Code}}
 */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const [PARENT, NAME, SITE, CALLS, TOTAL, OWN, ESTIMATES, IMBALANCE, RATE] = /** @type {const} */ ([0, 1, 2, 3, 4, 5, 6, 7, 8]);

/** The children of each row, and last those of the top. @type {number[][]} */
const children = Array.from({ length: data.rows.length + 1 }, () => []);
const TOP = data.rows.length;
/** @param {number} id */
const parentOf = (id) => (data.rows[id][PARENT] < 0 ? TOP : data.rows[id][PARENT]);
data.rows.forEach((_, id) => children[parentOf(id)].push(id));

/**
 * @template {Element} E
 * @param {E} element @param {Record<string, string | number>} attributes @param {Child[]} inside
 */
function fill(element, attributes, inside) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of inside) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string | number>} attributes @param {Child[]} inside
 */
const html = (tag, attributes = {}, inside = []) => fill(document.createElement(tag), attributes, inside);

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} inside */
const svg = (tag, attributes = {}, inside = []) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, inside);

/** @param {string} label @param {() => void} onclick */
const button = (label, onclick) => Object.assign(html("button", { class: "plain" }, [label]), { onclick });

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${value >= 1000 || (unit === 0 && Number.isInteger(value)) ? Math.round(value) : value.toPrecision(3)} ${units[unit]}`;
}
/** @param {number} ns */
const duration = (ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
/** @param {number} size */
const bytes = (size) => scaled(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
/** @param {number} calls */
const count = (calls) => calls.toLocaleString("en", { maximumFractionDigits: calls < 100 ? 1 : 0 });
/** @param {number} part @param {number} whole */
const percent = (part, whole) => `${(100 * Math.min(1, part / (whole || 1))).toFixed(1)}%`;

/**
 * @template T
 * @typedef {{title: string, text: (item: T) => string, key?: (item: T) => number | string,
 *   kind?: "text" | "text place" | "text code" | "share", choose?: (item: T) => void}} Column
 */

/** @template T @param {Column<T>[]} columns @param {T} item */
function tableRow(columns, item) {
  const cells = columns.map(({ text, kind, choose }) => {
    const content = text(item);
    const inside = choose ? Object.assign(html("button", { class: "link" }, [content]), { onclick: () => choose(item) }) : content;
    const cell = html("td", kind ? { class: kind, title: content } : {}, [inside]);
    if (kind === "share") cell.style.setProperty("--share", content);
    return cell;
  });
  return html("tr", {}, cells);
}

/**
 * A table's head, whose buttons call `resort` with a comparison.
 * @template T
 * @param {Column<T>[]} columns @param {number} sortedBy @param {(compare: (a: T, b: T) => number) => void} resort
 */
function sortableHead(columns, sortedBy, resort) {
  const cells = columns.map(({ title, key, kind }, at) => {
    const cell = html("th", { scope: "col", class: kind?.startsWith("text") ? "text" : "" });
    if (at === sortedBy) cell.ariaSort = "descending";
    if (!key) return fill(cell, {}, [title]);
    const onclick = () => {
      const rising = cell.ariaSort ? cell.ariaSort === "descending" : kind === "text";
      for (const other of cells) other.ariaSort = null;
      cell.ariaSort = rising ? "ascending" : "descending";
      resort((a, b) => (key(a) < key(b) ? -1 : Number(key(a) > key(b))) * (rising ? 1 : -1));
    };
    return fill(cell, {}, [Object.assign(html("button", {}, [title]), { onclick })]);
  });
  return html("thead", {}, [html("tr", {}, cells)]);
}

/** @template T @param {Column<T>[]} columns @param {T[]} items @param {number} sortedBy */
function sortableTable(columns, items, sortedBy) {
  const used = columns.filter((column) => items.some((item) => column.text(item)));
  const body = html("tbody");
  let shown = 20;
  const more = button("Show more", () => ((shown *= 5), draw()));
  function draw() {
    body.replaceChildren(...items.slice(0, shown).map((item) => tableRow(used, item)));
    more.hidden = shown >= items.length;
  }
  draw();
  const head = sortableHead(used, sortedBy, (compare) => (items.sort(compare), draw()));
  return [html("table", {}, [head, body]), more];
}
