// Wires the controls of the entry page to plotly, which does all the drawing.
(() => {
  const root = document.getElementById("explorer");
  const { runs, series, arrays } = JSON.parse(document.getElementById("explorer-data").textContent);
  const control = (name) => root.querySelector(`[name="${name}"]`);
  const levels = [...root.querySelectorAll(".level")];
  const plot = root.querySelector(".plot");
  const search = root.querySelector(".legend input");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const AXES = { step: "step", epoch: "epoch", samples: "samples", wall_time: "hours" };
  let current;

  function unpack(index) {
    const bytes = Uint8Array.from(atob(arrays[index].slice(1)), (letter) => letter.charCodeAt(0));
    return Array.from(new (arrays[index][0] === "4" ? Float32Array : Float64Array)(bytes.buffer));
  }

  // plotly reads tags, entities and %{...} in its texts.
  const plain = (text) => text.replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);

  function offer(select, options, preferred = options[0].value) {
    const chosen = select.value;
    select.replaceChildren();
    for (const { text, value, group } of options) {
      let parent = select;
      if (group) {
        parent = select.querySelector(`optgroup[label="${group}"]`);
        parent ??= select.appendChild(Object.assign(document.createElement("optgroup"), { label: group }));
      }
      parent.append(new Option(text, value));
    }
    select.value = options.some(({ value }) => value === chosen) ? chosen : preferred;
  }

  // Each menu offers what the ones before it leave.
  function choose() {
    let left = series;
    levels.forEach((select, depth) => {
      const name = (entry) => (depth === 1 ? `${entry.logged} ${entry.path[1]}` : entry.path[depth]);
      const options = [...new Map(left.map((entry) => [name(entry), entry]))].map(([value, entry]) => ({
        value,
        text: entry.path[depth],
        group: depth === 1 && (entry.logged ? "Logged curves" : "From the samples"),
      }));
      const preferred = options[0].value;
      if (depth === 3) options.sort((a, b) => collator.compare(a.text, b.text));
      offer(select, options, preferred);
      select.parentNode.hidden = options.length < 2 && depth !== 1 && (depth !== 2 || !options[0].text);
      left = left.filter((entry) => name(entry) === select.value);
    });
    current = left[0];
    const axes = Object.keys(AXES).filter((axis) => axis !== current.unit || axis === "step");
    offer(
      control("axis"),
      axes
        .filter((axis) => current.lines.some((line) => axis in line.at))
        .map((axis) => ({ value: axis, text: { step: current.unit, wall_time: "wall time" }[axis] ?? axis })),
    );
    control("axis").disabled = control("axis").length < 2;
    const groups = current.lines.map((line) => runs[line.run].group).filter(Boolean);
    control("bands").parentNode.hidden = new Set(groups).size === groups.length;
  }

  function smooth(values, weight) {
    let [sum, mass] = [0, 0];
    return values.map((value) => {
      // The average starts anew after a non-finite value, so that it never bridges one.
      [sum, mass] = Number.isFinite(value) ? [sum * weight + value, mass * weight + 1] : [0, 0];
      return sum / mass;
    });
  }

  // Null before the curve starts and after it ends.
  function valueAt({ x, y }, position) {
    const next = x.findIndex((other) => other >= position);
    if (x[next] === position) return y[next];
    const share = (position - x[next - 1]) / (x[next] - x[next - 1]);
    return next > 0 ? y[next - 1] + share * (y[next] - y[next - 1]) : null;
  }

  // The mean and range of those runs of a group that got so far. One non-finite value breaks the band.
  function band(members) {
    const { x } = members.map((member) => member.level).reduce((a, b) => (b.x.at(-1) > a.x.at(-1) ? b : a));
    const columns = x.map((at) => members.map((member) => valueAt(member.level, at)).filter((y) => y !== null));
    const over = (summary) => columns.map((values) => (values.every(Number.isFinite) ? summary(values) : NaN));
    return {
      run: members[0].run,
      name: members[0].run.group,
      seeds: columns.map((values) => values.length),
      line: { x, y: over((values) => values.reduce((a, b) => a + b, 0) / values.length) },
      range: { x, low: over((values) => Math.min(...values)), high: over((values) => Math.max(...values)) },
      broken: members.flatMap((member) => member.broken),
    };
  }

  function curves(axis) {
    const weight = Number(control("smoothing").value);
    const shown = current.lines.filter((line) => axis in line.at && runs[line.run].box.checked && !runs[line.run].item.hidden);
    const single = shown.map(({ run, at, trend }) => {
      const raw = { x: unpack(at[axis]), y: unpack(at.value) };
      const means = trend && axis in trend ? { x: unpack(trend[axis]), y: unpack(trend.value) } : raw;
      const level = { x: means.x, y: smooth(means.y, weight) };
      return {
        run: runs[run],
        name: runs[run].label,
        level,
        line: weight ? level : raw,
        faint: weight && shown.length <= 20 ? raw : null,
        range: "min" in at ? { x: raw.x, low: unpack(at.min), high: unpack(at.max) } : null,
        broken: raw.x.filter((_, i) => !Number.isFinite(raw.y[i])),
      };
    });
    if (!control("bands").checked) return single;
    const groups = new Map();
    for (const curve of single) {
      const key = curve.run.group ?? curve.run.id;
      groups.set(key, [...(groups.get(key) ?? []), curve]);
    }
    return [...groups.values()].map((members) => (members.length > 1 ? band(members) : members[0]));
  }

  // One closed outline for each finite stretch.
  function outline({ x, low, high }) {
    const shape = { x: [], y: [] };
    let stretch = [];
    for (let i = 0; i <= x.length; i++) {
      if (Number.isFinite(low[i])) stretch.push(i);
      else if (stretch.length) {
        const back = [...stretch].reverse();
        shape.x.push(...[...stretch, ...back].map((j) => x[j]), null);
        shape.y.push(...stretch.map((j) => low[j]), ...back.map((j) => high[j]), null);
        stretch = [];
      }
    }
    return shape;
  }

  function traces({ run, name, seeds, line, faint, range, broken }) {
    const color = run.colour;
    const dash = run.dash ? run.dash.split(" ").map((length) => `${length}px`).join(",") : "solid";
    const gapped = ({ x, y }) => ({ x, y: y.map((value) => (Number.isFinite(value) ? value : null)) });
    const alone = line.y.map((_, i) => !Number.isFinite(line.y[i - 1]) && !Number.isFinite(line.y[i + 1]));
    const label = plain(name);
    return [
      range && { ...outline(range), mode: "none", fill: "toself", fillcolor: `${color}30`, hoverinfo: "skip" },
      faint && { ...gapped(faint), mode: "lines", line: { color, width: 1 }, opacity: 0.2, hoverinfo: "skip" },
      {
        ...gapped(line),
        name: label,
        meta: run.id,
        mode: line.x.length <= 12 || line.y.some((y, i) => alone[i] && Number.isFinite(y)) ? "lines+markers" : "lines",
        line: { color, dash, width: 2 },
        marker: { color, size: line.x.length <= 12 ? 5 : alone.map((is) => (is ? 5 : 0)), line: { width: 0 } },
        customdata: seeds,
        hovertemplate: `<b>${label}</b><br>%{y:.4~g} at %{x:,.10~r}${seeds ? ", mean of %{customdata}" : ""}<extra></extra>`,
      },
      broken.length && {
        x: broken,
        y: broken.map(() => 0.985),
        yaxis: "y2",
        mode: "markers",
        marker: { symbol: "x-thin", size: 7, line: { color, width: 2 } },
        hovertemplate: `<b>${label}</b><br>NaN or infinite at %{x:,.10~r}<extra></extra>`,
      },
    ].filter(Boolean);
  }

  // The range without values that lie far outside what the runs typically span; null if there are none.
  function typicalRange(shown, log) {
    const sorted = (values) => values.filter(Number.isFinite).sort((a, b) => a - b);
    const lines = shown.map(({ line }) => sorted(log ? line.y.map(Math.log10) : line.y)).filter((values) => values.length);
    if (!lines.length) return null;
    const quantile = (values, share) => values[Math.round((values.length - 1) * share - 0.01)];
    const [low, high] = [0.05, 0.95].map((share) => quantile(sorted(lines.map((values) => quantile(values, share))), 0.5));
    const reach = Math.max(3 * (high - low), log ? 1 : Math.abs(high));
    const all = sorted(lines.flat());
    const kept = all.filter((value) => value >= low - reach && value <= high + reach);
    const margin = 0.06 * (kept.at(-1) - kept[0]);
    return kept.length < all.length && margin ? [kept[0] - margin, kept.at(-1) + margin] : null;
  }

  function draw() {
    const [axis, log] = [control("axis").value, control("log").checked];
    const present = new Set(current.lines.filter((line) => axis in line.at).map((line) => runs[line.run]));
    for (const run of runs) {
      run.item.hidden = run.task !== current.path[0] || !`${run.label} ${run.id}`.toLowerCase().includes(search.value.toLowerCase());
      run.item.classList.toggle("absent", !present.has(run));
    }
    const shown = curves(axis);
    const range = control("fit").checked ? typicalRange(shown, log) : null;
    const look = { gridcolor: "#e8ebef", zeroline: false, automargin: true, exponentformat: "e" };
    Plotly.react(
      plot,
      shown.flatMap(traces),
      {
        margin: { l: 50, r: 10, t: 26, b: 40 },
        font: { family: getComputedStyle(root).fontFamily, size: 12, color: "#5d6877" },
        showlegend: false,
        hovermode: "closest",
        xaxis: { ...look, exponentformat: "SI", title: { text: plain(axis === "step" ? current.unit : AXES[axis]) }, uirevision: current.path[0] + current.unit + axis },
        yaxis: { ...look, type: log ? "log" : "linear", range, autorange: !range },
        yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
      },
      { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]] },
    );
    const drawn = [...present].filter((run) => run.box.checked && !run.item.hidden).length;
    root.querySelector("[role=status]").textContent = [
      current.remark,
      drawn < present.size && `${drawn} of ${present.size} runs shown.`,
      current.lines.some((line) => line.trend || "min" in line.at) && "Long curves are shortened.",
      shown.some((curve) => curve.seeds) && "A band spans the seeds that got so far, in the colour of the first.",
      shown.some((curve) => curve.broken.length) && "× marks NaN or infinity.",
      range && "Some values lie outside the plot.",
      log && shown.some(({ line }) => line.y.some((y) => y <= 0)) && "Values of zero or less cannot be shown on a log scale.",
      "Drag to zoom, double-click to reset.",
    ].filter(Boolean).join(" ");
  }

  for (const run of runs) {
    run.item = root.querySelector(".legend ul").appendChild(document.createElement("li"));
    run.item.innerHTML = `<label><input type="checkbox"><svg class="swatch" width="20" height="10"><path d="M0 5h20"
      stroke-width="3" stroke="${run.colour}" stroke-dasharray="${run.dash || "none"}"/></svg></label>`;
    run.item.firstChild.append(run.label);
    run.item.title = run.id;
    run.box = Object.assign(run.item.querySelector("input"), { checked: run.leading });
  }
  for (const button of root.querySelectorAll(".legend button")) {
    button.addEventListener("click", () => {
      for (const run of runs.filter((run) => !run.item.hidden)) {
        run.box.checked = { all: true, none: false, leading: run.leading }[button.value];
      }
      draw();
    });
  }
  root.querySelector('[value="leading"]').hidden = runs.every((run) => run.leading);
  root.addEventListener("input", (event) => {
    if (levels.includes(event.target)) choose();
    draw();
  });
  document.documentElement.classList.add("scripted");
  choose();
  draw();
})();
