"use strict";
// Turns a chart's data into ECharts options. Given text reaches ECharts only as the content of a text shape without
// rich styles: never as a name or a formatter, which it would read as a template.

const LEFT = 46, RIGHT = 12, TOP = 8, AXIS = 24, ROW = 44;
const FONT = "12px " + getComputedStyle(document.body).fontFamily;
const precise = new Intl.NumberFormat("en", {maximumFractionDigits: 3});
const rounded = new Intl.NumberFormat("en", {maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision"});
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = FONT;

const oneLine = text => text.slice(0, 300).replace(/\s+/g, " ");
const widthOf = text => ruler.measureText(oneLine(text)).width;

function text(content, x, y, width, fill) {
  return {type: "text", style: {text: oneLine(content), x, y, width, fill, font: FONT, overflow: "truncate", ellipsis: "…", verticalAlign: "middle"}};
}

const rect = (x, y, width, height, fill, opacity = 1, r = 0) =>
  ({type: "rect", shape: {x, y, width, height, r}, style: {fill, opacity}});

/** A series of shapes. `draw` gets the plot's area, and functions from values to pixels. */
function shapes(z, draw, yExtent = [0, 0]) {
  return {
    type: "custom", z, silent: true, data: [[0, ...yExtent]], encode: {x: 0, y: [1, 2]},
    renderItem: ({coordSys}, api) => ({
      type: "group",
      children: draw(coordSys, x => api.coord([x, 0])[0], y => api.coord([0, y])[1]),
    }),
  };
}

/** The visible pixels of an interval as [left, width], or null. It never gets too thin to see. */
function visible(area, left, right, least) {
  if (right < area.x - 0.5 || left > area.x + area.width + 0.5) return null;
  const start = Math.max(left, area.x);
  return [start, Math.max(Math.min(right, area.x + area.width) - start, least)];
}

function backdrop(chart, colour) {
  return shapes(1, (area, px) => {
    const drawn = [];
    for (const [from, to, , tone] of chart.shades) {
      const at = visible(area, px(from), px(to), 1.5);
      if (at) drawn.push(rect(at[0], area.y, at[1], area.height, colour(tone), at[1] < 3 ? 0.5 : tone === "neutral" ? 0.26 : 0.14));
    }
    return drawn;
  }, [0, chart.upTo ?? 0]);
}

function lanes(rows, colour) {
  return shapes(2, (area, px) => rows.flatMap((row, index) => {
    const top = area.y + index * ROW + 20;
    const drawn = [text(row.name, area.x, top - 9, area.width, colour("muted"))];
    if (row.kind === "ticks") drawn.push(rect(area.x, top + 10, area.width, 1, colour("rule")));
    for (const [from, to, label, tone] of row.spans) {
      const at = visible(area, px(from), px(row.kind === "ticks" ? from : to), 2);
      if (!at) continue;
      if (row.kind === "ticks") {
        drawn.push(rect(at[0] - 1, top + 2, 2.5, 17, colour(tone), 1, 1));
        continue;
      }
      drawn.push(rect(at[0], top, Math.max(at[1] - 1, 2), 21, colour(tone), 1, 3));
      if (at[1] > Math.min(widthOf(label) + 14, 80)) drawn.push(text(label, at[0] + 6, top + 11, at[1] - 10, colour("on-" + tone)));
    }
    return drawn;
  }));
}

function columns(all, colour) {
  const tops = new Map();
  const blocks = all.flatMap(series => series.points.filter(([, y]) => y).map(([x, y]) => {
    const base = tops.get(x) ?? 0;
    tops.set(x, base + y);
    return {x, base, top: base + y, colour: series.colour};
  }));
  const xs = [...new Set(all.flatMap(series => series.points.map(([x]) => x)))].sort((a, b) => a - b);
  const gap = xs.reduce((least, x, i) => i ? Math.min(least, x - xs[i - 1]) : least, Infinity);
  const extent = blocks.reduce(([low, high], block) => [Math.min(low, block.top), Math.max(high, block.top)], [0, 0]);
  // Failures must stand out from successes, also to a reader who can't tell red from green.
  const opacity = block => block.colour === "good" ? 0.55 : 1;
  return shapes(2, (area, px, py) => {
    const half = xs.length > 1 ? Math.min(0.42 * (px(gap) - px(0)), 20) : 6;
    return blocks.flatMap(block => {
      const at = visible(area, px(block.x) - half, px(block.x) + half, 1.5);
      const height = Math.max(Math.abs(py(block.base) - py(block.top)), 1.5);
      return at ? [rect(at[0], Math.max(py(block.base), py(block.top)) - height, at[1], height, colour(block.colour), opacity(block))] : [];
    });
  }, extent);
}

function curve(series, colour) {
  const common = {data: series.points, color: colour(series.colour), silent: true, z: 3, progressive: 0};
  if (series.kind === "dots") return {...common, type: "scatter", symbolSize: series.points.length > 300 ? 4 : 7};
  // A value between two gaps has no line to show it.
  const alone = i => series.points[i - 1]?.[1] == null && series.points[i + 1]?.[1] == null;
  return {
    ...common, type: "line", step: series.kind === "steps" && "end", lineStyle: {width: 1.75}, symbol: "circle",
    showSymbol: series.points.some(([, y], i) => y !== null && alone(i)),
    symbolSize: (value, {dataIndex}) => alone(dataIndex) ? 4 : 0,
  };
}

function frame(range, width, colour) {
  const labels = {color: colour("muted"), fontSize: 11, fontFamily: getComputedStyle(document.body).fontFamily};
  // An end of the axis is labelled only at 0, since elsewhere it seldom falls on a round number.
  return {
    animation: false,
    grid: {left: LEFT, right: RIGHT, top: TOP, bottom: AXIS},
    xAxis: {
      type: "value", min: range[0], max: range[1], splitNumber: Math.max(3, Math.round(width / 110)), splitLine: {show: false},
      axisLine: {show: true, onZero: false, lineStyle: {color: colour("rule")}}, axisTick: {show: true},
      axisLabel: {...labels, formatter: x => precise.format(x), hideOverlap: true, showMinLabel: range[0] === 0, showMaxLabel: false},
    },
    yAxis: {
      type: "value", splitNumber: 3, axisLine: {show: false}, axisTick: {show: false}, splitLine: {lineStyle: {color: colour("grid")}},
      axisLabel: {...labels, formatter: y => compact.format(y)},
    },
  };
}

function seriesOption(chart, range, width, colour) {
  const option = frame(range, width, colour);
  const shown = chart.series.filter(series => !series.hidden);
  if (shown.every(series => series.points.every(([, y]) => Number.isInteger(y ?? 0)))) option.yAxis.minInterval = 1;
  // Left alone, the axis of a percentage would run to 120.
  const fits = series => series.kind !== "columns" && series.points.every(([, y]) => y >= 0 && y <= 100);
  if (chart.y.includes("%") && shown.every(fits) && shown.some(series => series.points.some(([, y]) => y > 90))) {
    Object.assign(option.yAxis, {max: 100, interval: 25});
  }
  option.series = [
    backdrop(chart, colour),
    columns(shown.filter(series => series.kind === "columns"), colour),
    ...shown.filter(series => series.kind !== "columns").map(series => curve(series, colour)),
  ];
  return option;
}

function rowsOption(chart, range, width, colour) {
  const option = frame(range, width, colour);
  option.yAxis.show = false;
  option.series = [backdrop(chart, colour), lanes(chart.rows, colour)];
  return option;
}

function barsOption(chart, colour) {
  const values = chart.bars.map(([, value]) => value ?? 0);
  return {
    animation: false,
    grid: {left: 0, right: 76, top: 0, bottom: 0},
    xAxis: {type: "value", show: false, min: Math.min(0, ...values), max: Math.max(0, ...values) || 1},
    yAxis: {type: "value", show: false},
    series: [shapes(2, (area, px) => chart.bars.flatMap(([name, value], index) => {
      const top = index * ROW + 22, left = Math.min(px(0), px(value ?? 0)), width = Math.max(Math.abs(px(value ?? 0) - px(0)), 1);
      return [
        text(name, 0, top - 9, area.width + 76, colour("muted")),
        rect(left, top, width, 16, colour(chart.barColours[index]), 1, 3),
        text(value === null ? "–" : rounded.format(value), left + width + 6, top + 9, 70, colour("ink")),
      ];
    }))],
  };
}

function sliderOption(whole, range, colour) {
  const handle = {color: colour("card"), borderColor: colour("muted")};
  return {
    animation: false,
    grid: {left: LEFT, right: RIGHT, top: 0, bottom: 0},
    xAxis: {type: "value", show: false, min: whole[0], max: whole[1]},
    yAxis: {show: false},
    dataZoom: {
      type: "slider", startValue: range[0], endValue: range[1], left: LEFT, right: RIGHT, top: 8, height: 14, minSpan: 0.001,
      showDetail: false, showDataShadow: false, brushSelect: false, borderColor: colour("rule"), backgroundColor: "transparent",
      fillerColor: colour("neutral") + "40", handleSize: "140%", handleStyle: handle,
    },
  };
}
