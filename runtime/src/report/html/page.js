// Puts the page together from the sections that have data.

const [header, nav, main] = ["header", "nav", "main"].map((tag) => /** @type {HTMLElement} */ (document.querySelector(tag)));

/** @param {string} title @param {string} note @param {Child[]} content @param {"half" | ""} width */
function section(title, note, content, width = "") {
  const id = `section-${main.children.length}`;
  main.append(html("section", { id, class: width, "aria-label": title }, [html("h2", {}, [title]), html("p", { class: "note" }, [note]), ...content]));
  nav.append(html("a", { href: `#${id}` }, [title]));
}

/** @template T @param {(item: T) => Bar} bar @param {string} time @param {number} whole @returns {Column<T>[]} */
const barColumns = (bar, time, whole) => [
  { title: "name", kind: "text", text: (item) => bar(item).name, key: (item) => bar(item).name },
  { title: "calls", text: (item) => count(bar(item).calls), key: (item) => bar(item).calls },
  { title: time, text: (item) => duration(bar(item).time), key: (item) => bar(item).time },
  { title: "share", kind: "share", text: (item) => percent(bar(item).time, whole) },
  { title: "rate", kind: "text", text: (item) => bar(item).rate },
];

/** @param {Flat} table */
function flatSection({ title, whole, lines }) {
  const columns = barColumns((/** @type {Line} */ line) => line.bar, "self", whole);
  columns.splice(4, 0, { title: "inclusive", text: (line) => duration(line.inclusive), key: (line) => line.inclusive });
  columns.push({ title: "source", kind: "text place", text: (line) => data.places[line.site] });
  section(title, "Thread time for each site, over all its paths, with recursion counted once.", sortableTable(columns, [...lines], 2));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

const [program, ...figures] = data.summary;
const [flat, ...phases] = data.tables;
document.title = `${program} · profile`;
header.append(
  html("h1", {}, [program, html("small", {}, [figures.join(" · ")])]),
  html("dl", {}, data.facts.map(([key, value]) => html("div", {}, [html("dt", {}, [key]), html("dd", {}, [value])]))),
  ...data.warnings.map((warning) => html("p", { class: "warning" }, [warning])),
);
main.replaceChildren();
const onFunctions = data.code ? " The outlined frames are functions that samples found; choose one to see its source." : "";
section("Flame graph", `Width is elapsed time. Choose a frame to zoom in; Escape zooms out.${onFunctions}`, flameSection());
section("Call tree", "Elapsed time on one rank. ~ marks an estimate, and ? a row that may be misplaced. Arrow keys move and fold.", treeSection());
if (data.code) section("Functions and lines", `${data.code.summary}, over all threads and ranks. Choose a function to see its source.`, codeSection(data.code));
if (data.series.length) section("Steps", "How the main paths change over the run.", stepsSection());
if (data.heat.length) section("Ranks", "Self time of the main paths on each rank.", ranksSection(), "half");
if (data.traffic.length) section("Communication", "Bytes sent point to point.", trafficSection(), "half");
if (data.labels.length) {
  const table = sortableTable(barColumns((/** @type {Bar} */ bar) => bar, "time", data.wall), data.labels, -1);
  section("Levels and labels", "Each value with all that runs under it, and without nested other values.", table, data.roofline.length ? "half" : "");
}
if (data.roofline.length) section("Arithmetic intensity", "Regions that declare both flops and bytes.", rooflineSection(), "half");
[flat, ...phases.slice(0, 20)].forEach(flatSection);
nav.append(button("Light / dark", switchTheme));
