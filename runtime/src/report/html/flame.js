// The flame graph, drawn from the top down. Each frame is a button that zooms to it.
// Below the rows come the functions that the samples found, numbered from after TOP.

/** A site keeps its colour wherever it appears. @param {number} id */
function hueOf(id) {
  const name = data.rows[id][NAME].split("[")[0];
  return name.startsWith("MPI_") ? 25 : 70 + ((data.rows[id][SITE] * 97) % 250);
}

function flameSection() {
  const [HEIGHT, NARROWEST, DEEPEST] = [25, 0.002, 40];
  const graph = html("div", { class: "flame" });
  const status = html("p", { class: "status", role: "status" });
  const source = html("div", { class: "source" });
  const functions = data.code?.frames ?? [];
  const below = [...children.map((rows) => [...rows]), ...functions.map(() => /** @type {number[]} */ ([]))];
  functions.forEach(({ parent }, at) => below[parent].push(TOP + 1 + at));
  /** @param {number} id */
  const totalOf = (id) => (id > TOP ? functions[id - TOP - 1].width : id === TOP ? data.wall : data.rows[id][TOTAL]);

  /** @param {number} id */
  function describe(id) {
    if (id > TOP) return [functions[id - TOP - 1].name, `${duration(functions[id - TOP - 1].cpu)} of processor time`];
    const time = [duration(totalOf(id)), percent(totalOf(id), data.wall)];
    return id === TOP ? ["whole run", ...time] : [data.rows[id][NAME], ...time, `${timeOf(id, OWN)} self`, `${count(data.rows[id][CALLS])} calls`];
  }

  /** A library's function shows the line that called it. @param {number} id @returns {HotFunction | undefined} */
  function sourceOf(id) {
    const frame = functions[id - TOP - 1];
    return frame && (data.code?.functions[frame.function ?? -1] ?? (below[id].length ? undefined : sourceOf(frame.parent)));
  }

  /** @param {number} id */
  function choose(id) {
    const chosen = sourceOf(id);
    zoom(id).focus();
    if (chosen) showSource(source, chosen);
    else source.replaceChildren();
  }

  /** @param {number} id @param {number} level @param {number} left @param {number} width */
  function frame(id, level, left, width) {
    const words = describe(id);
    const element = html("button", { "aria-label": words.join(" · ") }, [width > 0.025 ? words[0] : ""]);
    Object.assign(element.style, { top: `${level * HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    if (id < TOP) element.style.setProperty("--hue", String(hueOf(id)));
    else element.className = id === TOP ? "above" : "function";
    element.onmouseenter = element.onfocus = () => (status.textContent = words.join(" · "));
    element.onclick = () => choose(id);
    return element;
  }

  /** Returns the frame of `root`. @param {number} root */
  function zoom(root) {
    const above = [];
    for (let id = root; id !== TOP; ) above.unshift((id = id > TOP ? functions[id - TOP - 1].parent : parentOf(id)));
    const frames = above.slice(-3).map((id, level) => fill(frame(id, level, 0, 1), { class: "above" }, []));
    const first = frames.length;
    const pending = [[root, first, 0, 1]];
    let levels = 0;
    for (let next; (next = pending.shift()); ) {
      const [id, level, start, width] = next;
      frames.push(frame(id, level, start, width));
      levels = level + 1;
      // Threads that run side by side can add up to more than their parent.
      const whole = Math.max(totalOf(id), below[id].reduce((sum, child) => sum + totalOf(child), 0), 1);
      const wide = below[id].filter((child) => (width * totalOf(child)) / whole >= NARROWEST && level < DEEPEST);
      let left = start;
      for (const child of wide.sort((a, b) => totalOf(b) - totalOf(a))) {
        pending.push([child, level + 1, left, (width * totalOf(child)) / whole]);
        left += (width * totalOf(child)) / whole;
      }
    }
    graph.replaceChildren();
    fill(graph, {}, frames).style.height = `${levels * HEIGHT}px`;
    return frames[first];
  }

  graph.onkeydown = (event) => {
    if (event.key === "Escape") choose(TOP);
  };
  zoom(TOP);
  return [graph, status, source];
}
