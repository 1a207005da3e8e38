// Fills the page and answers the mouse and the keyboard. A name only ever becomes a text node.

import { count, FAILED, loadRun, moment, percent, SKIPPED, size, time } from "./model.js";
import { siteColour, Timeline } from "./timeline.js";

const MOST_LINES = 30;
const MOST_LINKS = 8;
const CAUSE_COLOURS = {
  CRITICAL_PATH: "#6f6fdb",
  TRANSFERS: "#c8862b",
  IMBALANCE: "#d9628f",
  SMALL_TASKS: "#30a5cf",
  PROGRAM: "#8f98aa",
  MEMORY: "#a56bd6",
  NONE: "#c3c9d6",
};

const byId = (id) => document.getElementById(id);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("span");
  made.className = "swatch";
  made.style.background = colour;
  return made;
}

function link(action, ...children) {
  const made = element("button", ...children);
  made.className = "link";
  made.title = made.textContent;
  made.addEventListener("click", () => action(made));
  return made;
}

/** Fills a table with the first of some items. A cell is a text, a node or a list of them. */
function fillTable(id, headings, items, cellsOf, ifEmpty) {
  const line = (tag, cells) => element("tr", ...cells.map((c) => element(tag, ...[c].flat())));
  const table = byId(id);
  if (items.length === 0) {
    table.append(element("caption", ifEmpty));
    return;
  }
  if (items.length > MOST_LINES) {
    table.append(element("caption", `and ${count(items.length - MOST_LINES)} more`));
  }
  const lines = items.slice(0, MOST_LINES).map((item) => line("td", cellsOf(item)));
  table.append(element("thead", line("th", headings)), element("tbody", ...lines));
}

function fillVerdict(run) {
  const { verdict } = run;
  const losses = verdict.losses.toSorted((a, b) => b.share - a.share);
  const parts = [{ label: "in tasks", share: verdict.utilisation }, ...losses];
  for (const { cause, label, share } of parts.filter((part) => part.share >= 0.005)) {
    const colour = CAUSE_COLOURS[cause] ?? "var(--work)";
    const piece = element("div");
    piece.style.flex = share;
    piece.style.background = colour;
    piece.title = `${percent(share)} ${label}`;
    byId("shares").append(piece);
    byId("legend").append(element("li", swatch(colour), piece.title));
  }
  const sum = (items, part) => items.reduce((total, item) => total + part(item), 0);
  const moved = sum(run.routes, (route) => route.bytes);
  const facts = [
    ["Elapsed", time(verdict.elapsed)],
    ["Tasks run", count(sum(run.byName, (name) => name.count))],
    ["Median task", time(verdict.median)],
    [`Utilisation of ${verdict.unit}s`, percent(verdict.utilisation)],
    ["Critical path", time(verdict.path)],
    ...(moved > 0 ? [["Moved", size(moved)]] : []),
    ...(run.clockError > 0 ? [["Clocks agree within", time(run.clockError)]] : []),
  ];
  for (const [term, value] of facts) {
    byId("facts").append(element("div", element("dt", term), element("dd", value)));
  }
}

function describe(run, span) {
  const row = run.rows[run.rowOf[span]];
  const length = run.length[span];
  const at = moment(run.start[span], Math.max(1, length / 100), run.start[span]);
  return [
    `${length > 0 ? `${time(length)} from` : "At"} ${at}`,
    `${run.sites[row.site].name}, ${row.name}`,
    run.bytes[span] > 0 && size(run.bytes[span]),
    run.queued[span] > 0 && `Started ${time(run.queued[span])} after it was ready`,
    run.outcome[span] === FAILED && "Failed",
    run.outcome[span] === SKIPPED && "Skipped, since an input had failed",
    run.critical[span] === 1 && "On the critical path",
  ].filter(Boolean);
}

class Page {
  /** The name whose tasks stand out. */
  name = null;

  constructor(run) {
    this.run = run;
    const ids = ["axis", "scroller", "extent", "rows", "memory"];
    const elements = Object.fromEntries(ids.map((id) => [id, byId(id)]));
    this.timeline = new Timeline(run, elements, () => this.showRange());
    this.fillTables();
    this.listenToControls();
    this.listenToPointer();
    this.timeline.draw();
  }

  showRange() {
    const { from, to, step } = this.timeline;
    const [first, last] = [from, to].map((nanos) => moment(nanos, step / 10, to));
    byId("range").value = `${time(to - from)}, from ${first} to ${last}`;
  }

  emphasise() {
    const { run, name } = this;
    const onPath = byId("show-path").checked;
    this.timeline.emphasis =
      onPath || name !== null
        ? (span) => (!onPath || run.critical[span]) && (name === null || run.name[span] === name)
        : null;
    this.timeline.redraw();
  }

  toggleName(name, pressed) {
    this.name = this.name === name ? null : name;
    for (const button of byId("names").querySelectorAll("td:first-child button")) {
      button.setAttribute("aria-pressed", button === pressed && this.name !== null);
    }
    this.emphasise();
  }

  linkTo(span, text = this.run.title(span)) {
    return link(() => {
      this.select(span);
      this.timeline.reveal(span);
      byId("timeline").scrollIntoView({ block: "nearest" });
    }, text);
  }

  select(span) {
    const { run, timeline } = this;
    byId("selection").replaceChildren();
    timeline.selection = null;
    if (span !== null) {
      const lastFirst = (a, b) => run.end[b] - run.end[a];
      const inputs = run.inputsOf(span).sort(lastFirst);
      const dependants = run.dependantsOf(span).sort(lastFirst).reverse();
      timeline.selection = { span, inputs, dependants };
      const list = (heading, spans) => {
        const links = spans.slice(0, MOST_LINKS).map((other) => this.linkTo(other));
        const more =
          spans.length > MOST_LINKS ? ` and ${count(spans.length - MOST_LINKS)} more` : "";
        return spans.length === 0 ? "" : element("p", heading, ...links, more);
      };
      byId("selection").append(
        element("p", element("b", run.title(span)), ` · ${describe(run, span).join(" · ")}`),
        list("Waited for:", inputs),
        list("Needed by:", dependants),
      );
    }
    timeline.redraw();
  }

  fillTables() {
    const { run } = this;
    const work = run.byName.reduce((total, sum) => total + sum.total, 0);
    const named = (name) => [swatch(run.colours.get(name) ?? "var(--chore)"), run.names[name]];
    const longest = (sum) => this.linkTo(sum.longest, time(run.length[sum.longest]));
    fillTable(
      "names",
      ["Name", "Tasks", "Total", "Share", "Mean", "Longest"],
      run.byName,
      (sum) => [
        link((button) => this.toggleName(sum.name, button), ...named(sum.name)),
        count(sum.count),
        time(sum.total),
        percent(sum.total / Math.max(1, work)),
        time(sum.total / sum.count),
        longest(sum),
      ],
      "No task ran.",
    );

    const { path, pathInTransfers, elapsed } = run.verdict;
    if (path > 0) {
      const share = percent(path / Math.max(path, elapsed));
      const away =
        pathInTransfers > 0 ? ` Data is between ranks for ${time(pathInTransfers)} of it.` : "";
      const ratio = Number((work / path).toPrecision(2));
      byId("path-summary").textContent =
        `The longest chain takes ${time(path)}, ${share} of the run.${away} All tasks together take ${ratio} times as long.`;
    }
    fillTable(
      "path",
      ["Name", "Tasks", "Total", "Share", "Longest"],
      run.sumByName(run.path),
      (sum) => [
        named(sum.name),
        count(sum.count),
        time(sum.total),
        percent(sum.total / Math.max(1, path)),
        longest(sum),
      ],
      "No task ran.",
    );

    fillTable(
      "sites",
      ["Place", "In tasks", "Peak memory"],
      run.sites,
      (site) => [
        [swatch(siteColour(run.sites.indexOf(site))), `${site.name}: ${site.description}`],
        percent(site.utilisation),
        size(site.peak),
      ],
      "No place was traced.",
    );
    fillTable(
      "routes",
      ["Way", "Copies or messages", "Bytes", "In transit"],
      run.routes.toSorted((a, b) => b.bytes - a.bytes),
      (route) => [
        `${route.from} → ${route.to}`,
        count(route.count),
        size(route.bytes),
        route.busy > 0 ? time(route.busy) : "",
      ],
      "Nothing moved between places.",
    );
  }

  listenToControls() {
    const { run, timeline } = this;
    const showAll = () => timeline.show(0, run.nanos);
    byId("zoom-in").addEventListener("click", () => timeline.zoom(2));
    byId("zoom-out").addEventListener("click", () => timeline.zoom(0.5));
    byId("zoom-all").addEventListener("click", showAll);
    byId("show-path").addEventListener("change", () => this.emphasise());
    byId("scroller").addEventListener("scroll", () => timeline.redraw());
    new ResizeObserver(() => timeline.redraw()).observe(byId("scroller"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => timeline.redraw());
    const keys = new Map([
      ["+", () => timeline.zoom(2)],
      ["=", () => timeline.zoom(2)],
      ["-", () => timeline.zoom(0.5)],
      ["0", showAll],
      ["ArrowLeft", () => timeline.pan(-100)],
      ["ArrowRight", () => timeline.pan(100)],
      ["Escape", () => this.select(null)],
    ]);
    addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey) keys.get(event.key)?.();
    });
  }

  listenToPointer() {
    const { timeline } = this;
    const area = byId("timeline");
    const xOf = (event) => event.clientX - area.getBoundingClientRect().left;
    const spanOf = (event) =>
      event.target === byId("rows") ? timeline.spanAt(event.offsetX, event.offsetY) : null;
    // While a button is down: where the pointer last was, and how far it has gone in all.
    let drag = null;
    area.addEventListener("pointerdown", (event) => {
      drag = event.button === 0 ? { x: event.clientX, distance: 0 } : null;
    });
    addEventListener("pointermove", (event) => {
      if (drag) {
        timeline.pan(drag.x - event.clientX);
        drag = { x: event.clientX, distance: drag.distance + Math.abs(drag.x - event.clientX) };
      }
      this.showTip(drag ? null : spanOf(event), event);
    });
    addEventListener("pointerup", (event) => {
      if (drag && drag.distance < 4 && event.target === byId("rows")) this.select(spanOf(event));
      drag = null;
    });
    addEventListener("pointercancel", () => {
      drag = null;
    });
    area.addEventListener("pointerleave", () => this.showTip(null));
    area.addEventListener("dblclick", (e) => timeline.zoom(e.shiftKey ? 1 / 4 : 4, xOf(e)));
    area.addEventListener(
      "wheel",
      (event) => {
        const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
        if (event.ctrlKey || event.metaKey) {
          timeline.zoom(Math.exp((-event.deltaY * scale) / 200), xOf(event));
        } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
          timeline.pan(event.deltaX * scale);
        } else {
          return;
        }
        this.showTip(null);
        event.preventDefault();
      },
      { passive: false },
    );
  }

  showTip(span, event) {
    const tip = byId("tip");
    tip.hidden = span === null;
    if (span !== null) {
      tip.textContent = [this.run.title(span), ...describe(this.run, span)].join("\n");
      tip.style.left = "0";
      const above = event.clientY + 16 + tip.offsetHeight > innerHeight;
      tip.style.top = `${event.clientY + (above ? -8 - tip.offsetHeight : 16)}px`;
      tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
    }
  }
}

try {
  const run = await loadRun(byId("data").textContent);
  fillVerdict(run);
  byId("details").hidden = false;
  new Page(run);
  byId("status").remove();
} catch (error) {
  byId("status").textContent = `The timeline cannot be shown: ${error}`;
  throw error;
}
