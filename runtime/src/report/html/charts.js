// The plots.

/** Okabe and Ito's colours, which people with any colour vision can tell apart. */
const COLOURS = ["light-dark(#333, #ddd)", "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#9a8f00"];

/** @typedef {{title: string, ticks: number[], part: (value: number) => number, text: (value: number) => string}} Axis */

/** @param {string} title @param {number} most @param {(value: number) => string} text @returns {Axis} */
function linearAxis(title, most, text) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 5) / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => most / step <= 6) ?? power;
  const ticks = Array.from({ length: Math.floor(most / step) + 1 }, (_, at) => at * step);
  return { title, ticks, text, part: (value) => value / (most || 1) };
}

/** @param {string} title @param {number[]} values @returns {Axis} */
function logAxis(title, values) {
  const logs = values.map(Math.log10);
  const [low, high] = [Math.floor(Math.min(...logs) - 0.1), Math.ceil(Math.max(...logs) + 0.1)];
  const powers = Array.from({ length: high - low + 1 }, (_, at) => low + at);
  const ticks = powers.flatMap((power) => (high - low < 4 && power < high ? [1, 2, 5] : [1]).map((digit) => Number(`${digit}e${power}`)));
  return { title, ticks, text: String, part: (value) => (Math.log10(value) - low) / (high - low) };
}

/** An empty plot, and the way from values to its points. @param {number} width @param {Axis} across @param {Axis} up */
function plot(width, across, up) {
  const [left, right, top, bottom] = [72, width - 16, 10, 268];
  /** @param {number} value */
  const x = (value) => left + (right - left) * across.part(value);
  /** @param {number} value */
  const y = (value) => bottom - (bottom - top) * up.part(value);
  const canvas = svg("svg", { viewBox: `0 0 ${width} 310`, role: "img", "aria-label": `${up.title} against ${across.title}` }, [
    ...up.ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, [up.text(tick)]),
    ]),
    ...across.ticks.map((tick) => svg("text", { x: x(tick), y: bottom + 17, "text-anchor": "middle" }, [across.text(tick)])),
    svg("text", { x: (left + right) / 2, y: bottom + 36, "text-anchor": "middle" }, [across.title]),
    svg("text", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, [up.title]),
  ]);
  return { canvas, x, y };
}

function stepsSection() {
  let end = data.steps.reduce((first, steps) => first - steps, data.all_steps);
  const middles = data.steps.map((steps) => (end += steps) - steps / 2);
  const holder = html("div");
  const boxes = data.series.map((_, at) => {
    const box = Object.assign(html("input", { type: "checkbox" }), { checked: true, onchange: draw });
    box.style.accentColor = COLOURS[at];
    return box;
  });
  function draw() {
    const shown = data.series.map((series, at) => ({ ...series, colour: COLOURS[at] })).filter((_, at) => boxes[at].checked);
    const most = shown.flatMap((series) => series.values).reduce((a, b) => Math.max(a, b), 0);
    const { canvas, x, y } = plot(1180, linearAxis("step", end, count), linearAxis("time per step", 1.04 * most, duration));
    for (const { name, values, colour } of shown.reverse()) {
      const points = values.flatMap((value, at) => (values.length > 1 ? [middles[at]] : [0, end]).map((step) => `${x(step)},${y(value)}`));
      canvas.append(svg("polyline", { points: points.join(" "), style: `stroke: ${colour}` }, [svg("title", {}, [name])]));
    }
    holder.replaceChildren(canvas);
  }
  draw();
  return [holder, html("div", { class: "legend" }, data.series.map(({ name }, at) => html("label", {}, [boxes[at], " ", name])))];
}

function rooflineSection() {
  const points = data.roofline.map(({ name, values: [intensity, speed] }) => ({ name, intensity, speed }));
  const across = logAxis("operations per byte", points.map((point) => point.intensity));
  const { canvas, x, y } = plot(580, across, logAxis("GFLOP/s", points.map((point) => point.speed)));
  // Labels that would overlap move down.
  let [lastX, lastY] = [-1e9, -1e9];
  for (const { name, intensity, speed } of points.sort((a, b) => b.speed - a.speed)) {
    const hint = svg("title", {}, [`${name}: ${speed.toPrecision(3)} GFLOP/s at ${intensity.toPrecision(3)} operations per byte`]);
    const side = across.part(intensity) > 0.55 ? -1 : 1;
    [lastX, lastY] = [x(intensity), Math.abs(x(intensity) - lastX) < 150 ? Math.max(y(speed), lastY + 13) : y(speed)];
    canvas.append(
      svg("circle", { cx: lastX, cy: y(speed), r: 5, fill: COLOURS[1], opacity: 0.8 }, [hint]),
      svg("text", { class: "name", x: lastX + 9 * side, y: lastY + 4, "text-anchor": side > 0 ? "start" : "end" }, [clip(name, 34)]),
    );
  }
  return [canvas];
}

/** The end of a name says the most. @param {string} name @param {number} length */
const clip = (name, length) => (name.length > length ? `…${name.slice(1 - length)}` : name);

/** @typedef {{row: number, column: number, part: number, hint: string}} Cell */

/**
 * @param {{label: string, rows: string[], columns: number, across: string, margin: number, rowHeight: number,
 *   columnName: (column: number) => string}} layout
 * @param {Cell[]} cells
 */
function heatMap({ label, rows, columns, across, margin, rowHeight, columnName }, cells) {
  const [width, bottom] = [(576 - margin) / columns, rows.length * rowHeight];
  const [rowStride, columnStride] = [Math.ceil(14 / rowHeight), Math.ceil(28 / width)];
  const canvas = svg("svg", { viewBox: `0 0 580 ${bottom + 38}`, role: "img", "aria-label": label, "shape-rendering": "crispEdges" });
  canvas.append(svg("rect", { x: margin, width: 576 - margin, height: bottom, style: "fill: var(--hover)" }));
  for (const { row, column, part, hint } of cells) {
    const style = `fill: color-mix(in oklab, var(--accent) ${Math.round(4 + 96 * part)}%, var(--hover))`;
    const height = rowHeight - Number(rowHeight > 8);
    canvas.append(svg("rect", { x: margin + column * width, y: row * rowHeight, width, height, style }, [svg("title", {}, [hint])]));
  }
  for (let row = 0; row < rows.length; row += rowStride) {
    canvas.append(svg("text", { class: "name", x: margin - 6, y: (row + 0.5) * rowHeight + 4, "text-anchor": "end" }, [clip(rows[row], 46)]));
  }
  for (let column = 0; column < columns; column += columnStride) {
    canvas.append(svg("text", { x: margin + (column + 0.5) * width, y: bottom + 15, "text-anchor": "middle" }, [columnName(column)]));
  }
  canvas.append(svg("text", { x: (margin + 576) / 2, y: bottom + 33, "text-anchor": "middle" }, [across]));
  return [canvas];
}

function ranksSection() {
  const most = Math.max(...data.heat.flatMap((series) => series.values), 1);
  const heat = data.heat.filter((series) => Math.max(...series.values) > most / 50);
  const cells = heat.flatMap(({ name, values }, row) =>
    values.map((ns, column) => ({ row, column, part: ns / most, hint: `${name} on rank ${data.ranks[column]}: ${duration(ns)}` })),
  );
  const rows = heat.map((series) => series.name);
  return heatMap({ label: "Self time by region and rank", rows, columns: data.ranks.length, across: `rank (strongest colour: ${duration(most)})`, margin: 320, rowHeight: 20, columnName: (at) => data.ranks[at].split(" ")[0] }, cells);
}

function trafficSection() {
  // A large job's ranks are shown in blocks.
  const size = data.traffic.reduce((size, [from, to]) => Math.max(size, from + 1, to + 1), data.ranks.length);
  const block = Math.ceil(size / 64);
  const columns = Math.ceil(size / block);
  const sums = Array.from({ length: columns * columns }, () => [0, 0]);
  for (const [from, to, messages, size] of data.traffic) {
    const sum = sums[Math.floor(from / block) * columns + Math.floor(to / block)];
    [sum[0], sum[1]] = [sum[0] + messages, sum[1] + size];
  }
  const most = Math.max(...sums.map((sum) => sum[1]), 1);
  /** @param {number} at */
  const ranks = (at) => (block > 1 ? `${at * block}–${(at + 1) * block - 1}` : String(at));
  const cells = sums.flatMap(([messages, size], at) => {
    const [row, column] = [Math.floor(at / columns), at % columns];
    const hint = `${ranks(row)} → ${ranks(column)}: ${bytes(size)} in ${count(messages)} messages`;
    return messages ? [{ row, column, part: size / most, hint }] : [];
  });
  const rows = Array.from({ length: columns }, (_, at) => `from ${at * block}`);
  return heatMap({ label: "Bytes sent from rank to rank", rows, columns, across: `to (strongest colour: ${bytes(most)})`, margin: 64, rowHeight: 340 / columns, columnName: (at) => String(at * block) }, cells);
}
