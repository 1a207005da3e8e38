// Draws the timeline. The work for a frame grows with the pixels on screen and not with the spans:
// where several spans share a pixel, the pixel shows one of them, as tall as the row was busy.

import { FAILED, moment, size } from "./model.js";

const GUTTER = 150;
const MARGIN = 6;
const ROW = 22;
const HEADING = 22;
const AXIS = 22;
const CHART = 46;
const SHORTEST_VIEW_NANOS = 200;
const MOST_ARROWS = 200;
const DIMMED = 0.16;
const SITE_COLOURS = ["#3f7fe0", "#e8803a", "#2fa38b", "#a56bd6", "#d9628f", "#7fa832"];

export const siteColour = (index) => SITE_COLOURS[index % SITE_COLOURS.length];

export class Timeline {
  /** The span whose arrows are drawn, with its inputs and dependants. */
  selection = null;

  /** If set, says which spans stand out. */
  emphasis = null;

  constructor(run, elements, onDraw) {
    Object.assign(this, { run, elements, onDraw, from: 0, to: run.nanos });
    let top = 0;
    run.rows.forEach((row, index) => {
      row.heads = index === 0 || run.rows[index - 1].site !== row.site;
      row.top = top + (row.heads ? HEADING : 0);
      top = row.top + ROW;
    });
    elements.extent.style.height = `${top}px`;
    const chartsOf = (shows, ...names) =>
      names
        .map((name, device) => ({
          name,
          sites: run.sites.filter((site) => site.device === (device === 1) && shows(site)),
        }))
        .filter((chart) => chart.sites.length > 0);
    const works = (site) =>
      run.sites.some((like) => like.device === site.device && like.utilisation > 0);
    this.charts = chartsOf(works, "workers in tasks", "devices in tasks");
    this.memories = chartsOf((site) => site.peak > 0, "host memory", "device memory");
  }

  get pixels() {
    return Math.max(1, this.width - GUTTER - MARGIN);
  }

  x(nanos) {
    return GUTTER + ((nanos - this.from) / (this.to - this.from)) * this.pixels;
  }

  timeAt(x) {
    return this.from + ((x - GUTTER) / this.pixels) * (this.to - this.from);
  }

  show(from, nanos) {
    const length = Math.min(this.run.nanos, Math.max(SHORTEST_VIEW_NANOS, nanos));
    this.from = Math.max(0, Math.min(from, this.run.nanos - length));
    this.to = this.from + length;
    this.redraw();
  }

  /** Zooms in by a factor, and keeps what is at x where it is. */
  zoom(factor, x = GUTTER + this.pixels / 2) {
    const at = this.timeAt(Math.max(GUTTER, x));
    const length = Math.max(SHORTEST_VIEW_NANOS, (this.to - this.from) / factor);
    this.show(at - ((at - this.from) * length) / (this.to - this.from), length);
  }

  pan(pixels) {
    this.show(this.timeAt(GUTTER + pixels), this.to - this.from);
  }

  /** Brings a span into the middle, with some of its surroundings. */
  reveal(span) {
    const { start, length, rows, rowOf } = this.run;
    const around = Math.max(2 * length[span], 2000);
    const scroller = this.elements.scroller;
    scroller.scrollTop = rows[rowOf[span]].top - scroller.clientHeight / 2;
    this.show(start[span] - around, length[span] + 2 * around);
  }

  /** Returns the span at a point of the rows' canvas, or one within two pixels, or null. */
  spanAt(x, y) {
    const { run } = this;
    const down = y + this.elements.scroller.scrollTop;
    const row = run.rows.find((candidate) => down >= candidate.top && down < candidate.top + ROW);
    if (!row || x < GUTTER) return null;
    const under = run.seek(row, this.timeAt(x));
    const near = [under, under + 1, under - 1].filter(
      (span) =>
        span >= row.first &&
        span < row.last &&
        run.start[span] <= this.timeAt(x + 2) &&
        run.end[span] >= this.timeAt(x - 2),
    );
    return near.find((span) => run.typeOf(span) !== "idle") ?? near[0] ?? null;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    const began = performance.now();
    const style = getComputedStyle(document.body);
    const names = ["ink", "soft", "line", "lane", "card", "work", "alarm", "chore", "wait", "move"];
    this.theme = Object.fromEntries(names.map((n) => [n, style.getPropertyValue(`--${n}`)]));
    this.font = style.fontFamily;
    this.width = this.elements.scroller.clientWidth;
    const rough = (this.to - this.from) / Math.max(1, this.pixels / 110);
    const power = 10 ** Math.floor(Math.log10(rough));
    this.step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
    this.drawAxis();
    this.drawRows();
    this.drawMemory();
    performance.clearMeasures("draw");
    performance.measure("draw", { start: began });
    this.onDraw();
  }

  /** Clears a canvas at the screen's resolution. */
  prepare(canvas, height) {
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${height}px`;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    pen.font = `12px ${this.font}`;
    return pen;
  }

  ticks() {
    const ticks = [];
    for (let n = Math.ceil(this.from / this.step); n * this.step <= this.to; n++) {
      ticks.push(n * this.step);
    }
    return ticks;
  }

  /** Paints the background of a row or a chart. */
  lane(pen, top, height) {
    pen.fillStyle = this.theme.lane;
    pen.fillRect(GUTTER, top, this.pixels, height);
    pen.fillStyle = this.theme.line;
    for (const tick of this.ticks()) pen.fillRect(Math.round(this.x(tick)), top, 1, height);
  }

  label(pen, text, x, y, room, colour = this.theme.soft) {
    let shown = text.slice(0, Math.ceil(room / 4));
    while (shown.length > 1 && pen.measureText(shown).width > room) shown = shown.slice(0, -1);
    pen.fillStyle = colour;
    pen.fillText(shown === text ? text : `${shown.slice(0, -1)}…`, x, y);
  }

  chart(pen, top, name, highest) {
    this.lane(pen, top, CHART);
    this.label(pen, name, 0, top + CHART / 2 - 8, GUTTER - 8, this.theme.ink);
    this.label(pen, `0 to ${highest}`, 0, top + CHART / 2 + 8, GUTTER - 8);
  }

  drawAxis() {
    const pen = this.prepare(this.elements.axis, AXIS + this.charts.length * (CHART + 6));
    pen.fillStyle = this.theme.soft;
    for (const tick of this.ticks()) {
      const text = moment(tick, this.step, this.to);
      const half = pen.measureText(text).width / 2;
      if (this.x(tick) + half <= this.width) pen.fillText(text, this.x(tick) - half, AXIS / 2);
    }
    this.charts.forEach((chart, index) => {
      const top = AXIS + index * (CHART + 6);
      const stride = Math.ceil(chart.sites.flatMap((site) => site.workRows).length / 64) + 1;
      this.chart(pen, top, chart.name, "100%");
      pen.fillStyle = this.theme.work;
      for (let x = GUTTER; x < GUTTER + this.pixels; x += stride) {
        const next = Math.min(x + stride, GUTTER + this.pixels);
        const height = CHART * this.run.utilisation(chart.sites, this.timeAt(x), this.timeAt(next));
        pen.fillRect(x, top + CHART - height, next - x, height);
      }
    });
  }

  drawRows() {
    const { scroller, rows: canvas } = this.elements;
    const pen = this.prepare(canvas, scroller.clientHeight);
    pen.translate(0, -scroller.scrollTop);
    for (const row of this.run.rows) {
      const below = row.top - HEADING > scroller.scrollTop + scroller.clientHeight;
      if (below || row.top + ROW < scroller.scrollTop) continue;
      if (row.heads) {
        const site = this.run.sites[row.site];
        pen.font = `600 12px ${this.font}`;
        this.label(pen, site.name, 0, row.top - 9, GUTTER - 8, this.theme.ink);
        pen.font = `12px ${this.font}`;
        this.label(pen, site.description, GUTTER, row.top - 9, this.pixels);
      }
      this.label(pen, row.name, 8, row.top + ROW / 2, GUTTER - 14);
      this.lane(pen, row.top + 1, ROW - 2);
      this.drawRow(pen, row);
    }
    if (this.selection) this.drawSelection(pen);
  }

  drawRow(pen, row) {
    const { run } = this;
    const right = GUTTER + this.pixels;
    let span = run.seek(row, this.from);
    // Everything left of this is drawn.
    let done = GUTTER;
    while (span < row.last && run.start[span] <= this.to && done < right) {
      const left = Math.max(done, this.x(run.start[span]));
      const width = Math.min(right, this.x(run.end[span])) - left;
      if (run.typeOf(span) === "idle") {
        span++;
      } else if (width >= 2) {
        this.drawSpan(pen, span, left, row.top + 1, width > 4 ? width - 0.6 : width, ROW - 2);
        done = left + width;
        span++;
      } else {
        const x = Math.floor(left);
        const next = run.seek(row, this.timeAt(x + 1), span);
        this.drawPixel(pen, row, x, span, Math.min(next, row.last - 1));
        done = x + 1;
        span = next;
      }
    }
  }

  /** Draws a column of one pixel, which the spans from first to about last share. */
  drawPixel(pen, row, x, first, last) {
    const { run } = this;
    const [from, to] = [this.timeAt(x), this.timeAt(x + 1)];
    let shown = first;
    let best = -1;
    for (let span = first; span <= last; span += Math.ceil((last - first + 1) / 16)) {
      const inside = Math.min(to, run.end[span]) - Math.max(from, run.start[span]);
      if (inside < 0 || run.typeOf(span) === "idle") continue;
      const wanted = run.outcome[span] === FAILED || this.emphasis?.(span);
      const score = inside + (wanted ? to - from : 0);
      if (score > best) [shown, best] = [span, score];
    }
    const busy = (run.busyUntil(row, to) - run.busyUntil(row, from)) / (to - from);
    const marks = run.outcome[shown] === FAILED || run.length[shown] === 0;
    const height = marks ? ROW - 2 : Math.max(3, Math.min(1, busy) * (ROW - 2));
    this.drawSpan(pen, shown, x, row.top + ROW - 1 - height, 1, height);
  }

  colourOf(span) {
    const { run, theme } = this;
    if (run.outcome[span] === FAILED) return theme.alarm;
    const byType = { chore: theme.chore, wait: theme.wait, eviction: theme.alarm };
    const type = run.typeOf(span);
    return type === "task"
      ? (run.colours.get(run.name[span]) ?? theme.chore)
      : (byType[type] ?? theme.move);
  }

  drawSpan(pen, span, x, y, width, height) {
    const dimmed = this.emphasis && !this.emphasis(span);
    pen.globalAlpha = dimmed ? DIMMED : 1;
    pen.fillStyle = this.colourOf(span);
    pen.fillRect(x, y, width, height);
    pen.globalAlpha = 1;
    if (width > 44 && !dimmed) {
      const { run } = this;
      const moves = run.bytes[span] > 0 && run.key[span] === 0;
      const colour = run.typeOf(span) === "wait" ? this.theme.ink : "#fff";
      const title = moves ? size(run.bytes[span]) : run.title(span);
      const text = pen.measureText(title).width <= width - 9 ? title : run.names[run.name[span]];
      this.label(pen, text, x + 4, y + height / 2 + 1, width - 9, colour);
    }
  }

  drawSelection(pen) {
    const { run } = this;
    const { span, inputs, dependants } = this.selection;
    pen.beginPath();
    pen.rect(GUTTER, this.elements.scroller.scrollTop, this.pixels, 1e5);
    pen.clip();
    pen.strokeStyle = pen.fillStyle = this.theme.ink;
    pen.lineWidth = 1.3;
    const x = (nanos) => Math.max(-this.width, Math.min(2 * this.width, this.x(nanos)));
    const y = (other) => run.rows[run.rowOf[other]].top + ROW / 2;
    const arrow = (from, to) => {
      const [x0, x1] = [x(Math.min(run.end[from], run.start[to])), x(run.start[to])];
      const bend = y(from) === y(to) ? ROW : 0;
      pen.beginPath();
      pen.moveTo(x0 - 2, y(from));
      pen.bezierCurveTo(x0 + 24, y(from) - bend, x1 - 30, y(to) - bend / 2, x1 - 5, y(to));
      pen.stroke();
      pen.fill(new Path2D(`M${x1 + 1} ${y(to)}l-8 -4v8z`));
    };
    for (const input of inputs.slice(0, MOST_ARROWS)) arrow(input, span);
    for (const dependant of dependants.slice(0, MOST_ARROWS)) arrow(span, dependant);
    pen.lineWidth = 2;
    const left = x(run.start[span]);
    pen.strokeRect(left, y(span) - ROW / 2 + 1, Math.max(1, x(run.end[span]) - left), ROW - 2);
  }

  drawMemory() {
    const pen = this.prepare(this.elements.memory, this.memories.length * (CHART + 6) + 4);
    pen.lineWidth = 1.5;
    this.memories.forEach((chart, index) => {
      const top = 8 + index * (CHART + 6);
      const peak = chart.sites.reduce((most, site) => Math.max(most, site.peak), 0);
      this.chart(pen, top, chart.name, size(peak));
      for (const site of chart.sites) this.drawReadings(pen, site, top + CHART, (CHART - 2) / peak);
    });
  }

  drawReadings(pen, site, bottom, pixelsPerByte) {
    const x = (nanos) => this.x(Math.max(this.from, nanos));
    let level = bottom;
    pen.beginPath();
    site.memoryAt.forEach((nanos, reading) => {
      if (nanos > this.to) return;
      if (nanos <= this.from) pen.beginPath();
      else pen.lineTo(x(nanos), level);
      level = bottom - site.memory[reading] * pixelsPerByte;
      pen.lineTo(x(nanos), level);
    });
    pen.lineTo(x(this.to), level);
    pen.strokeStyle = pen.fillStyle = siteColour(this.run.sites.indexOf(site));
    pen.stroke();
    pen.lineTo(x(this.to), bottom);
    pen.lineTo(GUTTER, bottom);
    pen.globalAlpha = 0.12;
    pen.fill();
    pen.globalAlpha = 1;
  }
}
