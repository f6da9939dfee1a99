// Builds each figure: captions, legends, tooltips and zoom. Given text enters the document only as text nodes.

const PALETTE = 8, LEGEND_LABELS = 8, TOOLTIP_LINES = 14, NEAR = 6;
const colourOfName = new Map();

function add(parent, tag, className, ...content) {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.append(...content);
  return element;
}

function entry(parent, tag, {kind, colour, label}) {
  const element = add(parent, tag, "");
  add(element, "i", `swatch ${kind} ${colour}`).style.background = `var(--${colour})`;
  element.append(label);
  return element;
}

/** A name keeps its colour throughout the page, unless another name in the same chart has it. */
function colours(names) {
  const taken = new Set();
  return names.map(name => {
    if (!colourOfName.has(name)) colourOfName.set(name, colourOfName.size % PALETTE);
    let index = colourOfName.get(name);
    while (taken.has(index) && taken.size < PALETTE) index = (index + 1) % PALETTE;
    taken.add(index);
    return "series-" + index;
  });
}

function extent(charts) {
  let low = Infinity, high = -Infinity;
  const see = x => { low = Math.min(low, x); high = Math.max(high, x); };
  for (const chart of charts) {
    chart.series.forEach(series => series.points.forEach(([x]) => see(x)));
    [...chart.shades, ...chart.rows.flatMap(row => row.spans)].forEach(([from, to]) => { see(from); see(to); });
  }
  if (low > high) return [0, 1];
  if (low === high) return [low - 1, high + 1];
  return [low > 0 && low < (high - low) / 20 ? 0 : low, high];
}

/** Explains the colours of spans, unless they have too many different labels for a legend. */
function spanKeys(kind, spans) {
  const keys = new Map(spans.map(([, , label, colour]) => [colour + label, {kind, colour, label}]));
  return keys.size > LEGEND_LABELS ? [] : [...keys.values()].filter(key => key.label);
}

function caption(parent, chart, redraw) {
  const line = add(parent, "div", "caption");
  add(line, "b", "", chart.title);
  add(line, "span", "unit", chart.y);
  const legend = add(line, "div", "legend");
  for (const series of chart.series) {
    const button = entry(legend, "button", {...series, label: series.name});
    button.onclick = () => {
      series.hidden = !series.hidden;
      button.setAttribute("aria-pressed", !series.hidden);
      redraw();
    };
  }
  const keys = [...chart.rows.flatMap(row => spanKeys(row.kind, row.spans)), ...spanKeys("shade", chart.shades)];
  new Map(keys.map(key => [key.kind + key.colour + key.label, key])).forEach(key => entry(legend, "span", key));
}

/** What the chart holds at x, give or take `slack`. */
function readings(chart, x, slack) {
  const found = [];
  for (const series of chart.series.filter(series => !series.hidden && series.points.length)) {
    const {points, kind} = series;
    const point = kind === "steps" ? points.findLast(([at]) => at <= x)
      : points.reduce((best, next) => Math.abs(next[0] - x) < Math.abs(best[0] - x) ? next : best);
    if (!point || point[1] === null) continue;
    const within = x >= points[0][0] - slack && x <= points.at(-1)[0] + slack;
    if (kind === "line" || kind === "steps" ? within : Math.abs(point[0] - x) <= 3 * slack) {
      found.push({...series, label: `${series.name}: ${rounded.format(point[1])}`});
    }
  }
  const rows = [...chart.rows, {kind: "shade", spans: chart.shades}];
  for (const {kind, name, spans} of rows) {
    for (const [from, to, label, colour] of spans) {
      const margin = to - from < slack ? slack : 0;
      if (x < from - margin || x > to + margin) continue;
      const when = from === to ? precise.format(from) : `${precise.format(from)} to ${precise.format(to)}`;
      found.push({kind, colour, label: `${name ? name + ": " : ""}${label} (${when})`});
    }
  }
  return found;
}

class Figure {
  constructor(element) {
    this.element = element;
    this.charts = JSON.parse(element.querySelector("script").textContent);
    this.zoomable = element.classList.contains("timeline");
    this.range = this.whole = extent(this.charts);
    this.xLabel = this.charts.findLast(chart => chart.x)?.x ?? "";
    this.plots = [];
    this.charts.forEach(chart => this.addPanel(chart));
    if (this.xLabel) add(element, "div", "axis", this.xLabel);
    if (this.zoomable && this.plots.length) this.addSlider();
    this.cursor = add(element, "div", "cursor");
    this.tooltip = add(element, "div", "tooltip");
    this.leave();
    this.draw();
  }

  addPanel(chart) {
    const plain = chart.series.filter(series => !series.tone);
    colours(plain.map(series => series.name)).forEach((colour, i) => plain[i].colour = colour);
    chart.series.forEach(series => series.colour ??= series.tone);
    chart.barColours = colours(chart.bars.map(([name]) => name));
    caption(this.element, chart, () => this.draw());

    const addOnAxis = (height, option) => {
      const plot = this.addPlot(chart, height + TOP + AXIS, (width, colour) => option(chart, this.range, width, colour));
      this.follow(plot.getDom(), chart);
    };
    if (chart.bars.length) this.addPlot(chart, chart.bars.length * ROW + 4, (width, colour) => barsOption(chart, colour));
    if (chart.rows.length) addOnAxis(chart.rows.length * ROW + 4, rowsOption);
    if (chart.series.length) addOnAxis(this.zoomable ? 110 : 220, seriesOption);
    if (!chart.bars.length && !chart.rows.length && !chart.series.length) add(this.element, "div", "axis", "Nothing to draw.");
  }

  addPlot(chart, height, option) {
    const element = add(this.element, "div", "plot");
    element.style.height = height + "px";
    element.setAttribute("role", "img");
    element.setAttribute("aria-label", chart.title);
    // SVG stays sharp and its text can be searched, but it is slow with many shapes.
    const size = [...chart.series.map(series => series.points), ...chart.rows.map(row => row.spans), chart.shades]
      .reduce((sum, items) => sum + items.length, 0);
    const plot = echarts.init(element, null, {renderer: size > 5000 ? "canvas" : "svg"});
    this.plots.push({plot, option});
    return plot;
  }

  addSlider() {
    const element = add(this.element, "div", "slider");
    element.style.height = "30px";
    this.slider = echarts.init(element, null, {renderer: "svg"});
    this.slider.on("datazoom", ({start, end}) => {
      this.range = [start, end].map(percent => this.whole[0] + (this.whole[1] - this.whole[0]) * percent / 100);
      this.draw(false);
    });
    add(this.element, "div", "hint", "Drag across a panel to zoom. Double-click to see it all.");
  }

  /** Gives a plot its tooltip and, in a timeline, zoom by dragging. */
  follow(element, chart) {
    const perPixel = () => (this.range[1] - this.range[0]) / (element.clientWidth - LEFT - RIGHT);
    const pixel = event => Math.min(Math.max(event.clientX - element.getBoundingClientRect().left, LEFT), element.clientWidth - RIGHT);
    const valueAt = at => this.range[0] + (at - LEFT) * perPixel();
    let start = null;
    element.onpointerdown = event => {
      if (this.zoomable && event.pointerType === "mouse" && event.button === 0) start = pixel(event);
      element.onpointermove(event);
    };
    element.onpointermove = event => {
      const at = pixel(event);
      this.cursor.hidden = false;
      this.cursor.style.left = element.offsetLeft + Math.min(at, start ?? at) + "px";
      this.cursor.style.width = Math.abs(at - (start ?? at)) + "px";
      this.tell(valueAt(at), readings(chart, valueAt(at), NEAR * perPixel()), event);
    };
    element.onpointerleave = () => this.leave();
    addEventListener("pointerup", event => {
      if (start !== null && Math.abs(pixel(event) - start) > NEAR) {
        this.zoom([start, pixel(event)].map(valueAt).sort((a, b) => a - b));
      }
      start = null;
    });
    element.ondblclick = () => this.zoom(this.whole);
  }

  tell(x, found, event) {
    const {tooltip} = this, box = this.element.getBoundingClientRect();
    tooltip.replaceChildren();
    add(tooltip, "div", "unit", `${precise.format(x)} ${this.xLabel}`);
    found.slice(0, TOOLTIP_LINES).forEach(reading => entry(tooltip, "div", reading));
    if (found.length > TOOLTIP_LINES) add(tooltip, "div", "unit", `and ${found.length - TOOLTIP_LINES} more`);
    tooltip.hidden = false;
    const at = event.clientX - box.left;
    tooltip.style.left = Math.max(0, at + 14 + tooltip.offsetWidth > box.width ? at - 14 - tooltip.offsetWidth : at + 14) + "px";
    tooltip.style.top = event.clientY - box.top + 14 + "px";
  }

  leave() {
    this.cursor.hidden = this.tooltip.hidden = true;
  }

  zoom(range) {
    this.range = range;
    this.leave();
    this.draw();
  }

  draw(withSlider = true) {
    const style = getComputedStyle(document.documentElement), known = {};
    const colour = name => known[name] ??= style.getPropertyValue("--" + name).trim();
    const show = (plot, option) => {
      if (plot.getWidth() !== plot.getDom().clientWidth) plot.resize();
      plot.setOption(option, true);
    };
    this.plots.forEach(({plot, option}) => show(plot, option(plot.getDom().clientWidth, colour)));
    if (withSlider && this.slider) show(this.slider, sliderOption(this.whole, this.range, colour));
  }
}

const main = document.querySelector("main");
const figures = [...main.querySelectorAll("figure")].map(element => new Figure(element));
const drawAll = () => figures.forEach(figure => figure.draw());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
// A scroll bar that appears as the figures grow narrows the page without any resize event.
new ResizeObserver(() => figures
  .filter(({plots}) => plots.some(({plot}) => plot.getWidth() !== plot.getDom().clientWidth))
  .forEach(figure => figure.draw())).observe(main);
