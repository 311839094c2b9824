// The call tree. Only the rows in sight exist, so a large profile opens at once.

/** @param {number} id @param {typeof TOTAL | typeof OWN} field */
function timeOf(id, field) {
  const row = data.rows[id];
  return (row[ESTIMATES] & (field === TOTAL ? 1 : 2) ? "~" : "") + duration(row[field]);
}

/** @returns {Column<number>[]} */
function treeColumns() {
  const { rows } = data;
  /** @type {Column<number>[]} */
  const columns = [
    { title: "region", kind: "text", text: (id) => rows[id][NAME], key: (id) => rows[id][NAME] },
    { title: "calls", text: (id) => count(rows[id][CALLS]), key: (id) => rows[id][CALLS] },
    { title: "total", text: (id) => timeOf(id, TOTAL), key: (id) => rows[id][TOTAL] },
    { title: "self", text: (id) => timeOf(id, OWN), key: (id) => rows[id][OWN] },
    ...data.measures.map(({ title, values, texts }) => /** @type {Column<number>} */ ({ title, text: (id) => texts[id], key: (id) => values[id] })),
    { title: "share", kind: "share", text: (id) => percent(rows[id][TOTAL], data.wall) },
    { title: "max/avg", text: (id) => (rows[id][IMBALANCE] ? rows[id][IMBALANCE].toFixed(2) : ""), key: (id) => rows[id][IMBALANCE] },
    { title: "rate", kind: "text", text: (id) => rows[id][RATE] },
    { title: "source", kind: "text place", text: (id) => data.places[rows[id][SITE]] },
  ];
  return columns.filter((column) => rows.some((_, id) => column.text(id)));
}

function treeSection() {
  const PAGE = 500;
  const { rows } = data;
  const columns = treeColumns();
  const body = html("tbody");
  const search = html("input", { type: "search", placeholder: "Search names and files", "aria-label": "Search the tree" });
  const more = button("Show more", () => ((limit += PAGE), draw()));
  /** @type {(a: number, b: number) => number} */
  let compare = (a, b) => rows[b][TOTAL] - rows[a][TOTAL];
  /** With a search: 2 for a match, 1 for a row above one. @type {?Uint8Array} */
  let found = null;
  /** @type {number[]} */
  let visible = [];
  let open = mainRows();
  let limit = PAGE;

  function mainRows() {
    return rows.map((row, id) => row[TOTAL] > 0.1 * data.wall && children[id].length <= 30);
  }

  /** @param {number} focused */
  function draw(focused = -1) {
    const lines = [];
    const pending = [[TOP, 0, 0]];
    visible = [];
    for (let next; visible.length < limit && (next = pending.pop()); ) {
      const [id, level, underMatch] = next;
      if (id !== TOP) {
        const line = fill(tableRow(columns, id), { "aria-level": level, tabindex: -1, class: found?.[id] === 2 ? "match" : "" }, []);
        if (children[id].length) line.ariaExpanded = String(open[id]);
        line.cells[0].style.paddingLeft = `${Math.min(level - 1, 20) * 15}px`;
        visible.push(id);
        lines.push(line);
      }
      if (id !== TOP && !open[id]) continue;
      const showsAll = Number(!found || underMatch || found[id] === 2);
      const below = children[id].filter((child) => showsAll || found?.[child]).sort(compare);
      for (const child of below.reverse()) pending.push([child, level + 1, showsAll]);
    }
    body.replaceChildren(...lines);
    more.hidden = !pending.length;
    const current = lines[Math.max(0, visible.indexOf(focused))];
    if (current) current.tabIndex = 0;
    if (focused >= 0) current?.focus();
  }

  search.oninput = () => {
    const words = search.value.trim().toLowerCase();
    const marks = new Uint8Array(TOP + 1);
    open = words ? rows.map(() => false) : mainRows();
    for (let id = TOP - 1; words && id >= 0; id--) {
      if (`${rows[id][NAME]} ${data.places[rows[id][SITE]]}`.toLowerCase().includes(words)) marks[id] = 2;
      if (!marks[id]) continue;
      marks[parentOf(id)] = 1;
      open[parentOf(id)] = true;
    }
    [found, limit] = [words ? marks : null, PAGE];
    draw();
  };

  /** @param {Event} event */
  const positionOf = (event) => /** @type {Element} */ (event.target).closest("tr")?.sectionRowIndex ?? 0;
  body.onclick = (event) => {
    const id = visible[positionOf(event)];
    open[id] = !open[id];
    if (children[id].length && !String(getSelection())) draw(id);
  };
  body.onkeydown = (event) => {
    const at = positionOf(event);
    const id = visible[at];
    const isOpen = open[id] && children[id].length > 0;
    /** @param {boolean} state */
    const turn = (state) => ((open[id] = state), id);
    /** Each key's action, which gives the row to go to. @type {Record<string, () => number | undefined>} */
    const keys = {
      ArrowDown: () => visible[at + 1],
      ArrowUp: () => visible[at - 1],
      Home: () => visible[0],
      End: () => visible.at(-1),
      ArrowRight: () => (isOpen ? visible[at + 1] : turn(true)),
      ArrowLeft: () => (isOpen ? turn(false) : visible.find((other) => other === parentOf(id))),
      Enter: () => turn(!isOpen),
      " ": () => turn(!isOpen),
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    draw(keys[event.key]() ?? id);
  };

  draw();
  const setAll = (/** @type {boolean} */ state) => () => (open.fill(state), draw());
  const tools = html("div", { class: "tools" }, [search, button("Expand all", setAll(true)), button("Collapse all", setAll(false))]);
  const head = sortableHead(columns, 2, (order) => ((compare = order), draw()));
  return [tools, html("table", { role: "treegrid", "aria-label": "Call tree" }, [head, body]), more];
}
