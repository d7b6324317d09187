"use strict";
// Draws the data that report.cpp put in the page. Positions run from 0 to 1 along their axis, and null is a gap.
// Users' text enters the page only as text nodes.

const byId = (id) => document.getElementById(id);
const { views, series, facts, timings, warnings } = JSON.parse(byId("data").textContent);
let view = views[0];
const curveColours = ["#1c64b4", "#2a2f3a", "#d9622b", "#2f9e77", "#9a55b5"];

function attach(parent, node, attributes, text) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}
const html = (parent, tag, attributes = {}, text = "") => attach(parent, document.createElement(tag), attributes, text);
const svg = (parent, tag, attributes = {}, text = "") =>
  attach(parent, document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, text);

const digits = (value, count) => String(Number(value.toPrecision(count))).replace("-", "−");

function clockText(seconds) {
  if (seconds < 120) return `${digits(seconds, 5)} s`;
  const whole = Math.round(seconds);
  const parts = [[Math.floor(whole / 3600), "h"], [Math.floor(whole / 60) % 60, "min"], [whole % 60, "s"]];
  return parts.filter(([count]) => count > 0).map((part) => part.join(" ")).join(" ");
}

function wallText(seconds) {
  if (seconds >= 120) return clockText(seconds);
  return seconds < 1 ? `${digits(1000 * seconds, 3)} ms` : `${digits(seconds, 3)} s`;
}

/** A rectangle with axes in an SVG element of its own. */
class Chart {
  constructor(parent, label, width, height, { top = 10, right = 16 } = {}) {
    Object.assign(this, { width, height });
    const left = 74, bottom = 48;
    const viewBox = `${-left} ${-top} ${left + width + right} ${top + height + bottom}`;
    this.root = svg(parent, "svg", { viewBox, role: "img", "aria-label": label });
  }

  x(position) { return position * this.width; }
  y(position) { return (1 - position) * this.height; }
  add(tag, attributes, text) { return svg(this.root, tag, attributes, text); }

  drawGrid(xAxis, yAxis, style) {
    const lines = [...xAxis.ticks.map((tick) => `M${this.x(tick.position)} 0v${this.height}`),
                   ...yAxis.ticks.map((tick) => `M0 ${this.y(tick.position)}h${this.width}`)];
    this.add("path", { class: style, d: lines.join("") });
  }

  drawUpwardLabel(x, text) {
    this.add("text", { class: "label", "text-anchor": "middle", transform: `translate(${x} ${this.y(0.5)}) rotate(-90)` }, text);
  }

  drawAxes(xAxis, yAxis) {
    this.add("rect", { class: "frame", width: this.width, height: this.height });
    for (const { position, text } of xAxis.ticks) {
      this.add("path", { class: "frame", d: `M${this.x(position)} ${this.height}v5` });
      this.add("text", { x: this.x(position), y: this.height + 20, "text-anchor": "middle" }, text);
    }
    for (const { position, text } of yAxis.ticks) {
      this.add("path", { class: "frame", d: `M0 ${this.y(position)}h-5` });
      this.add("text", { x: -9, y: this.y(position) + 4.5, "text-anchor": "end" }, text);
    }
    this.add("text", { class: "label", x: this.x(0.5), y: this.height + 42, "text-anchor": "middle" }, xAxis.label);
    // The degrees of a small nest take many digits.
    const wider = 8 * Math.max(0, ...yAxis.ticks.map(({ text }) => text.length - 6));
    this.root.viewBox.baseVal.x -= wider;
    this.root.viewBox.baseVal.width += wider;
    this.drawUpwardLabel(-60 - wider, yAxis.label);
  }

  /** The path through the points, broken at gaps; if `filled`, each piece is closed along the bottom. */
  path(xs, ys, filled = false) {
    const pieces = [[]];
    ys.forEach((y, k) => (y === null ? pieces.push([]) : pieces.at(-1).push([this.x(xs[k]), this.y(y)])));
    return pieces.filter((points) => points.length > 0).map((points) => {
      const line = `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
      return filled ? `${line}V${this.height}H${points[0][0]}Z` : `${line}h0`;
    }).join("");
  }

  /** Where the pointer of an event is, from 0 to 1 along each axis. */
  locate(event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
    return [point.x / this.width, 1 - point.y / this.height];
  }
}

/** A name that would run into an earlier one shows only under the pointer. */
function drawGauges(chart, heightOf) {
  const taken = [];
  for (const gauge of view.gauges) {
    const x = chart.x(gauge.x), y = chart.y(heightOf(gauge)), width = 8 * gauge.name.length;
    const mark = chart.add("g", { class: "gauge" });
    svg(svg(mark, "circle", { cx: x, cy: y, r: 4.5 }), "title", {}, gauge.name);
    const flipped = x + 10 + width > chart.width, left = flipped ? x - 10 - width : x + 10;
    if (taken.some((box) => Math.abs(box.y - y) < 15 && left < box.right && box.left < left + width)) continue;
    taken.push({ y, left, right: left + width });
    svg(mark, "text", { x: flipped ? x - 10 : x + 10, y: y + 4.5, "text-anchor": flipped ? "end" : "start" }, gauge.name);
  }
}

/** A click on an outline calls `enter` with the nest's view, once `scenery`, if any, has grown to show it. */
function drawNests(chart, enter, scenery) {
  for (const { name, x, y } of view.nests) {
    const inner = views.find((each) => each.name === name);
    const left = chart.x(x[0]), top = chart.y(y[1]), width = chart.x(x[1]) - left, height = chart.y(y[0]) - top;
    const mark = chart.add("g", { class: "nest" }), pad = Math.max(0, (8 - Math.min(width, height)) / 2);
    svg(mark, "rect", { x: left - pad, y: top - pad, width: width + 2 * pad, height: height + 2 * pad });
    svg(mark, "text", { x: left - pad, y: top - pad - 5 }, name);
    if (!inner) continue;
    mark.onclick = () => {
      const duration = scenery && !matchMedia("(prefers-reduced-motion)").matches ? 350 : 0;
      const transform = `scale(${chart.width / width}, ${chart.height / height}) translate(${-left}px, ${-top}px)`;
      scenery?.animate({ transform }, { duration, easing: "ease-in", fill: "forwards" });
      setTimeout(() => enter(inner), duration);
    };
  }
}

function drawColourBar(chart, scale) {
  const left = chart.width + 18, width = 16, tip = 13, bottom = chart.height - tip, height = bottom - tip;
  const gradient = chart.add("linearGradient", { id: "ramp", gradientUnits: "userSpaceOnUse", x1: 0, x2: 0, y1: bottom, y2: tip });
  scale.colours.forEach((colour, k) => {
    svg(gradient, "stop", { offset: (k + 0.5) / scale.colours.length, "stop-color": `rgb(${colour})` });
  });
  const outline = `M${left} ${tip}L${left + width / 2} ${scale.openAbove ? 0 : tip}L${left + width} ${tip}V${bottom}` +
                  `L${left + width / 2} ${scale.openBelow ? chart.height : bottom}L${left} ${bottom}Z`;
  chart.add("path", { class: "frame colour-bar", d: outline, style: "fill: url(#ramp)" });
  for (const { position, text } of scale.ticks) {
    const y = bottom - position * height;
    chart.add("path", { class: "frame", d: `M${left + width} ${y}h4` });
    chart.add("text", { x: left + width + 8, y: y + 4.5 }, text);
  }
  chart.drawUpwardLabel(left + width + 72, scale.label);
}

/** Says what the colour under the pointer stands for. */
function addReadout(chart, image, scale) {
  const readout = chart.add("text", { id: "readout", x: chart.width, y: -8, "text-anchor": "end" });
  const probe = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  probe.imageSmoothingEnabled = false;
  chart.root.onpointerleave = () => (readout.textContent = "");
  chart.root.onpointermove = (event) => {
    const [x, y] = chart.locate(event);
    probe.clearRect(0, 0, 1, 1);
    probe.drawImage(image(), -x * chart.width, (y - 1) * chart.height, chart.width, chart.height);
    const [r, g, b, alpha] = probe.getImageData(0, 0, 1, 1).data;
    const distances = scale.colours.map((colour) => Math.hypot(colour[0] - r, colour[1] - g, colour[2] - b));
    const nearest = Math.min(...distances);
    const first = scale.meanings[distances.indexOf(nearest)], last = scale.meanings[distances.lastIndexOf(nearest)];
    const along = (axis, position) => digits(axis.low + position * (axis.high - axis.low), 5);
    const value = first === last ? first : `${first} to ${last}`;
    readout.textContent = alpha ? `${value} at ${along(view.x, x)}, ${along(view.y, y)}` : "";
  };
}

/** These two draw a layer, and return a function that shows one of its frames. */
function drawMap(layer, enter) {
  const zoom = 0.64;
  const chart = new Chart(byId("figure"), layer.name, zoom * view.width, zoom * view.height, { top: 26, right: 114 });
  const scenery = svg(chart.add("svg", { width: chart.width, height: chart.height }), "g");
  const addImage = (attributes) =>
    svg(scenery, "image", { width: chart.width, height: chart.height, preserveAspectRatio: "none", ...attributes });
  addImage({ href: view.ground });
  const shown = addImage({ id: "frame" });
  addImage({ href: view.coast });
  chart.drawGrid(view.x, view.y, "graticule");
  chart.drawAxes(view.x, view.y);
  drawColourBar(chart, layer.scale);
  drawNests(chart, enter, scenery);
  drawGauges(chart, (gauge) => gauge.y);
  // Holding every frame decoded keeps playback from flickering.
  const images = layer.frames.map((src) => Object.assign(new Image(), { src }));
  let current = 0;
  addReadout(chart, () => images[current], layer.scale);
  return (frame) => shown.setAttribute("href", layer.frames[(current = frame)]);
}

function drawProfile(layer, enter) {
  const chart = new Chart(byId("figure"), layer.name, 720, 380, { top: 22 });
  const through = (ys, filled) => chart.path(ys.map((_, k) => (k + 0.5) / ys.length), ys, filled);
  chart.drawGrid(view.x, layer.y, "grid");
  const water = chart.add("path", { class: "water" });
  if (layer.ground) chart.add("path", { class: "earth", d: through(layer.ground, true) });
  const curve = chart.add("path", { id: "frame", class: "curve", stroke: curveColours[0], "stroke-width": 2 });
  chart.drawAxes(view.x, layer.y);
  drawNests(chart, enter);
  drawGauges(chart, () => 0.04);
  return (frame) => {
    curve.setAttribute("d", through(layer.frames[frame]));
    if (layer.ground) water.setAttribute("d", through(layer.frames[frame], true));
  };
}

/** Returns a function that marks a time on the plot, or none. */
function drawPlot(parent, plot, height) {
  const card = html(parent, "section", { class: "plot" });
  const title = html(card, "h2");
  html(title, "span", {}, plot.name);
  if (plot.peak) html(title, "small", {}, `highest ${plot.peak.text} at ${clockText(plot.peak.time)}`);
  const legend = html(card, "div", { class: "legend" });
  const chart = new Chart(card, plot.name, 440, height);
  chart.drawGrid(series.x, plot.y, "grid");
  const curves = plot.curves.map((curve, k) => ({ ...curve, colour: curveColours[k % curveColours.length], width: k ? 1.1 : 2 }));
  for (const { label, colour, x } of curves.length > 1 ? curves : []) {
    const entry = html(legend, "span");
    html(entry, "i", { style: `background: ${colour}` });
    entry.append(x.length > 0 ? label : `${label}: nothing within the run`);
  }
  for (const { x, y, colour, width } of curves.reverse()) {
    chart.add("path", { class: "curve", d: chart.path(x, y), stroke: colour, "stroke-width": width });
  }
  chart.drawAxes(series.x, plot.y);
  const cursor = chart.add("path", { class: "cursor" });
  return (time) => {
    const position = (time - series.x.low) / (series.x.high - series.x.low);
    cursor.setAttribute("d", position >= 0 && position <= 1 ? `M${chart.x(position)} 0v${chart.height}` : "");
  };
}

function drawPlots() {
  const count = series.plots.length;
  const height = count === 1 ? Math.max(250, view.ground ? view.height / 2 : 0) : count === 3 ? 120 : 170;
  if (series.columns > count && count > 0) {
    byId("unplotted").textContent = `These are the first ${count} of ${series.columns} series; ${series.file} has all.`;
  }
  return series.plots.map((plot) => drawPlot(byId("more-plots"), plot, height));
}

/** Moves plots, and then the timings, beside the map while they fit there. A few plots stay together. */
function fillBoard() {
  const side = byId("plots"), plots = [...byId("more-plots").children], height = byId("view").offsetHeight;
  const hasRoom = () => side.offsetHeight < 0.8 * height;
  for (const plot of plots) {
    if (plots.length <= 3 || hasRoom()) side.append(plot);
  }
  if (hasRoom()) side.append(byId("timing"));
  byId("board").classList.toggle("filled", side.offsetHeight > 0.7 * height);
}

function setUpView(cursors) {
  const slider = byId("slider"), play = byId("play");
  let moving, layer, showFrame, timer;

  function update() {
    const time = layer.moving ? view.times[slider.valueAsNumber] : NaN;
    showFrame(layer.moving ? slider.valueAsNumber : 0);
    byId("clock").textContent = layer.moving ? clockText(time) : "whole run";
    for (const mark of cursors) mark(time);
  }
  function choose(chosen) {
    layer = chosen;
    byId("figure").replaceChildren();
    showFrame = (view.ground ? drawMap : drawProfile)(layer, enter);
    view.layers.forEach((other, k) => byId("tabs").children[k].setAttribute("aria-pressed", other === layer));
    update();
  }
  function pause() {
    timer = clearInterval(timer);
    play.textContent = "Play";
  }
  const showTime = () => (layer.moving ? update() : choose(moving));
  /** Another grid keeps the time, and the layer if it has that. */
  function enter(chosen) {
    view = chosen;
    moving = view.layers.find((each) => each.moving);
    views.forEach((other, k) => byId("grids").children[k].setAttribute("aria-pressed", other === view));
    byId("cells").textContent = views.length > 1 ? view.subtitle : "";
    byId("tabs").replaceChildren();
    for (const each of view.layers) {
      html(byId("tabs"), "button", { type: "button" }, each.name).onclick = () => { pause(); choose(each); };
    }
    choose(view.layers.find((each) => each.name === layer?.name) ?? view.layers[0]);
  }

  for (const each of views) {
    html(byId("grids"), "button", { type: "button" }, each.name || "Whole grid").onclick = () => enter(each);
  }
  byId("grids").hidden = views.length === 1;
  slider.max = view.times.length - 1;
  slider.oninput = () => { pause(); showTime(); };
  play.onclick = () => {
    if (timer) return pause();
    play.textContent = "Pause";
    showTime();
    timer = setInterval(() => {
      slider.value = (slider.valueAsNumber + 1) % view.times.length;
      update();
    }, Math.min(400, 7000 / view.times.length));
  };
  if (view.records > view.times.length) {
    byId("thinned").textContent = `The slider has ${view.times.length} of the run's ${view.records} records.`;
  }
  enter(view);
  byId("player").hidden = !moving;
}

function drawTimings() {
  const total = timings.reduce((sum, phase) => sum + phase.value, 0);
  byId("timing").hidden = !(total > 0);
  byId("total").textContent = `${wallText(total)} in all`;
  for (const { name, value } of timings) {
    const row = html(byId("phases"), "tr"), share = (100 * value) / total;
    html(row, "td", {}, name);
    html(html(row, "td"), "div", { class: "bar", style: `width: ${share}%` });
    html(row, "td", {}, wallText(value));
    html(row, "td", {}, `${share.toFixed(0)}%`);
  }
}

function highlightCase() {
  const source = byId("case"), lines = source.textContent.split("\n");
  source.replaceChildren();
  for (const line of lines) {
    const [, code, comment] = line.match(/^((?:[^"'#]|"[^"]*"|'[^']*')*)(#.*)$/s) ?? [line, line, ""];
    html(source, "span", code.startsWith("[") ? { class: "table" } : {}, code);
    html(source, "span", { class: "comment" }, `${comment}\n`);
  }
}

for (const { name, value } of facts) {
  const fact = html(byId("facts"), "div");
  html(fact, "dt", {}, name);
  html(fact, "dd", {}, value);
}
for (const warning of warnings) html(byId("warnings"), "li", {}, warning);
const cursors = drawPlots();
byId("view").hidden = view.layers.length === 0;
if (view.layers.length > 0) setUpView(cursors);
drawTimings();
fillBoard();
highlightCase();
