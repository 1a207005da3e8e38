// The run, as ReportData wrote it, and the questions that the page asks of it. A span is an index
// into the columns. Each row has a stretch of them, in order and without overlaps.

export const FAILED = 1;
export const SKIPPED = 2;

const PALETTE = [
  "#3f7fe0",
  "#e8803a",
  "#2fa38b",
  "#a56bd6",
  "#d9628f",
  "#7fa832",
  "#30a5cf",
  "#b9975b",
  "#6f6fdb",
  "#c7ab1e",
];

export async function loadRun(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Run(await new Response(json).json());
}

class Run {
  constructor(data) {
    Object.assign(this, data);
    this.count = data.name.length;
    this.nanos = Math.max(1, data.nanos);
    this.start = new Float64Array(this.count);
    this.end = new Float64Array(this.count);
    this.rowOf = new Int32Array(this.count);
    this.firstInput = new Int32Array(this.count + 1);
    // The time that the spans before each one took, idle ones aside.
    this.busyBefore = new Float64Array(this.count + 1);
    this.critical = new Uint8Array(this.count);
    for (const span of this.path) this.critical[span] = 1;
    let span = 0;
    this.rows.forEach((row, index) => {
      row.first = span;
      row.last = span + row.count;
      for (; span < row.last; span++) {
        this.start[span] = (span === 0 ? 0 : this.end[span - 1]) + data.gap[span];
        this.end[span] = this.start[span] + data.length[span];
        this.rowOf[span] = index;
        this.firstInput[span + 1] = this.firstInput[span] + data.inputCount[span];
        const busy = this.typeOf(span) === "idle" ? 0 : data.length[span];
        this.busyBefore[span + 1] = this.busyBefore[span] + busy;
      }
    });
    this.sites.forEach((site, index) => {
      site.workRows = this.rows.filter((row) => row.site === index && row.works);
      site.peak = site.memory.reduce((a, b) => Math.max(a, b), 0);
    });
    this.byName = this.sumByName(this.tasks());
    this.colours = new Map(this.byName.map((sum, i) => [sum.name, PALETTE[i % PALETTE.length]]));
  }

  typeOf(span) {
    return this.types[this.type[span]];
  }

  title(span) {
    const name = this.names[this.name[span]];
    return this.key[span] === 0 ? name : `${name}[${this.key[span]}]`;
  }

  /** Returns the program's tasks that were not skipped. */
  tasks() {
    const tasks = [];
    for (let span = 0; span < this.count; span++) {
      if (this.typeOf(span) === "task" && this.outcome[span] !== SKIPPED) tasks.push(span);
    }
    return tasks;
  }

  /** Returns the count, total time and longest span for each name, the most time first. */
  sumByName(spans) {
    const sums = new Map();
    for (const span of spans) {
      const name = this.name[span];
      if (!sums.has(name)) sums.set(name, { name, count: 0, total: 0, longest: span });
      const sum = sums.get(name);
      sum.count++;
      sum.total += this.length[span];
      if (this.length[span] > this.length[sum.longest]) sum.longest = span;
    }
    return [...sums.values()].sort((a, b) => b.total - a.total);
  }

  /** Returns the row's first span that ends at or after a time, or else row.last. */
  seek(row, time, from = row.first) {
    let low = from;
    let high = row.last;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.end[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Returns how long the row was busy before a time, plus a constant. */
  busyUntil(row, time) {
    const span = this.seek(row, time);
    const within = span < row.last && this.typeOf(span) !== "idle";
    return this.busyBefore[span] + (within ? Math.max(0, time - this.start[span]) : 0);
  }

  /** Returns the share of a stretch of time that some sites spent in tasks. */
  utilisation(sites, from, to) {
    let sum = 0;
    let capacity = 0;
    for (const site of sites) {
      let busy = 0;
      for (const row of site.workRows) busy += this.busyUntil(row, to) - this.busyUntil(row, from);
      sum += Math.min(site.capacity, busy / (to - from));
      capacity += site.capacity;
    }
    return capacity === 0 ? 0 : sum / capacity;
  }

  inputsOf(span) {
    const differences = this.inputs.slice(this.firstInput[span], this.firstInput[span + 1]);
    return differences.map((difference) => span - difference);
  }

  dependantsOf(span) {
    const found = [];
    for (let other = 0; other < this.count; other++) {
      for (let i = this.firstInput[other]; i < this.firstInput[other + 1]; i++) {
        if (other - this.inputs[i] === span) found.push(other);
      }
    }
    return found;
  }
}

function scaled(amount, step, units) {
  let value = amount;
  let unit = 0;
  for (; value >= step && unit < units.length - 1; unit++) value /= step;
  return `${Number(value.toPrecision(3))} ${units[unit]}`;
}

export const time = (nanos) => scaled(nanos, 1000, ["ns", "µs", "ms", "s"]);
export const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const count = (value) => value.toLocaleString("en-US");
export const percent = (share) => `${Math.round(100 * share)}%`;

/** Formats a moment with the digits that tell it from one a step later. */
export function moment(nanos, step, largest) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(1, largest)) / 3));
  const digits = Math.max(0, Math.ceil(3 * power - Math.log10(step) - 1e-9));
  return `${(nanos / 1000 ** power).toFixed(digits)} ${["ns", "µs", "ms", "s"][power]}`;
}
