// The hot functions, and the source of the one that is chosen.

/**
 * @typedef {{ns: number, cpu: string, share: string, error: string, leaves: string}} Figures
 * @typedef {{number: number, text: string, figures?: Figures}} SourceLine
 * @typedef {{name: string, file: string, regions: string, figures: Figures, source: SourceLine[]}} HotFunction
 * @typedef {{parent: number, name: string, function?: number, width: number, cpu: number}} Frame
 * @typedef {{summary: string, notes: string[], functions: HotFunction[], frames: Frame[]}} Code
 */

/** Shows a function's lines in `holder`. @param {HTMLElement} holder @param {HotFunction} chosen */
function showSource(holder, { name, file, figures, source }) {
  /** @type {Column<SourceLine>[]} */
  const columns = [
    { title: "cpu", text: (line) => line.figures?.cpu ?? "" },
    { title: "share", text: (line) => line.figures?.share ?? "" },
    { title: "line", kind: "text place", text: (line) => (line.number ? String(line.number) : "none") },
    { title: "source", kind: "text code", text: (line) => line.text },
    { title: "of which in", kind: "text place", text: (line) => line.figures?.leaves ?? "" },
  ];
  const most = source.reduce((most, line) => Math.max(most, line.figures?.ns ?? 0), 1);
  const rows = source.map((line, at) => {
    const row = tableRow(columns, line);
    row.style.setProperty("--heat", percent(line.figures?.ns ?? 0, most));
    row.classList.toggle("after-gap", at > 0 && line.number > source[at - 1].number + 1);
    return row;
  });
  const title = html("h3", {}, [name, html("small", {}, [[file, `${figures.cpu} in all regions`, figures.share].filter(Boolean).join(" · ")])]);
  const table = html("table", { "aria-label": `Source of ${name}` }, [sortableHead(columns, -1, () => {}), html("tbody", {}, rows)]);
  const scroller = html("div", { tabindex: 0 }, [rows.length ? table : "Only the hottest functions come with their lines."]);
  holder.replaceChildren(title, scroller);
  const hottest = rows[source.findIndex((line) => line.figures?.ns === most)];
  if (hottest) scroller.scrollTop = hottest.offsetTop - scroller.clientHeight / 2;
}

/** @param {Code} code */
function codeSection({ functions, notes }) {
  const holder = html("div", { class: "source" });
  /** @type {Column<HotFunction>[]} */
  const columns = [
    { title: "function", kind: "text", text: (item) => item.name, key: (item) => item.name, choose: (item) => (showSource(holder, item), holder.scrollIntoView({ block: "nearest" })) },
    { title: "cpu", text: (item) => item.figures.cpu, key: (item) => item.figures.ns },
    { title: "share", kind: "share", text: (item) => item.figures.share },
    { title: "error", text: (item) => item.figures.error },
    { title: "regions", kind: "text place", text: (item) => item.regions },
    { title: "file", kind: "text place", text: (item) => item.file },
  ];
  showSource(holder, functions.find((item) => item.file) ?? functions[0]);
  return [...notes.map((note) => html("p", { class: "warning" }, [note])), ...sortableTable(columns, [...functions], 1), holder];
}
