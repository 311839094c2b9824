// The flame graph, drawn from the top down. Each frame is a button that zooms to it.

/** A site keeps its colour wherever it appears. @param {number} id */
function hueOf(id) {
  const name = data.rows[id][NAME].split("[")[0];
  return name.startsWith("MPI_") ? 25 : 70 + ((data.rows[id][SITE] * 97) % 250);
}

function flameSection() {
  const [HEIGHT, NARROWEST, DEEPEST] = [25, 0.002, 40];
  const graph = html("div", { class: "flame" });
  const status = html("p", { class: "status", role: "status" });
  /** @param {number} id */
  const totalOf = (id) => (id === TOP ? data.wall : data.rows[id][TOTAL]);

  /** @param {number} id @param {number} level @param {number} left @param {number} width */
  function frame(id, level, left, width) {
    const name = id === TOP ? "whole run" : data.rows[id][NAME];
    const figures = id === TOP ? "" : ` · ${timeOf(id, OWN)} self · ${count(data.rows[id][CALLS])} calls`;
    const label = `${name} · ${duration(totalOf(id))} · ${percent(totalOf(id), data.wall)}${figures}`;
    const element = html("button", { "aria-label": label }, [width > 0.025 ? name : ""]);
    Object.assign(element.style, { top: `${level * HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%` });
    if (id === TOP) element.className = "above";
    else element.style.setProperty("--hue", String(hueOf(id)));
    element.onmouseenter = element.onfocus = () => (status.textContent = label);
    element.onclick = () => zoom(id).focus();
    return element;
  }

  /** Returns the frame of `root`. @param {number} root */
  function zoom(root) {
    const above = [];
    for (let id = root; id !== TOP; ) above.unshift((id = parentOf(id)));
    const frames = above.slice(-3).map((id, level) => fill(frame(id, level, 0, 1), { class: "above" }, []));
    const first = frames.length;
    const pending = [[root, first, 0, 1]];
    let levels = 0;
    for (let next; (next = pending.shift()); ) {
      const [id, level, start, width] = next;
      frames.push(frame(id, level, start, width));
      levels = level + 1;
      // Threads that run side by side can add up to more than their parent.
      const whole = Math.max(totalOf(id), children[id].reduce((sum, child) => sum + totalOf(child), 0), 1);
      const wide = children[id].filter((child) => (width * totalOf(child)) / whole >= NARROWEST && level < DEEPEST);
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
    if (event.key === "Escape") zoom(TOP).focus();
  };
  zoom(TOP);
  return [graph, status];
}
