// Unpacks the bars that `blocks.rs` stored. A bar is an index into the arrays of `Bars`.

async function unpack(block) {
  const text = atob(block.textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
}

// The first of `from` to `to` that passes `test`, or `to`. All after one that passes must pass too.
function firstWhere(from, to, test) {
  while (from < to) {
    const middle = (from + to) >>> 1;
    if (test(middle)) to = middle;
    else from = middle + 1;
  }
  return from;
}

class Bars {
  labels = [];
  #blockStarts = [];
  #unpacked = {};

  static async load(length) {
    const bars = new Bars(length);
    let first = 0;
    for (const block of document.querySelectorAll("script.bars")) {
      first = bars.#add(JSON.parse(await unpack(block)), first);
    }
    return bars;
  }

  constructor(length) {
    this.length = length;
    for (const key of ["start", "end", "bytes", "queuedAt"]) this[key] = new Float64Array(length);
    for (const key of ["label", "track", "depth", "count"]) this[key] = new Uint32Array(length);
    this.queuedOn = new Int32Array(length).fill(-1);
  }

  #add(block, first) {
    this.#blockStarts.push(first);
    for (const key of ["track", "depth", "count"]) this[key].set(block[key], first);
    let start = 0;
    for (let at = 0; at < block.step.length; at++) {
      start += block.step[at];
      this.start[first + at] = start;
      this.end[first + at] = start + block.duration[at];
      this.label[first + at] = this.labels.length + block.label[at];
    }
    for (const [family, name] of block.labels) this.labels.push({ family, name });
    for (const [at, bytes] of block.bytes) this.bytes[first + at] = bytes;
    for (const [at, track, earlier] of block.origins) {
      this.queuedOn[first + at] = track;
      this.queuedAt[first + at] = this.start[first + at] - earlier;
    }
    return first + block.step.length;
  }

  family(bar) {
    return this.labels[this.label[bar]].family;
  }

  name(bar) {
    return this.labels[this.label[bar]].name;
  }

  // What `clshim show` prints for it.
  async line(bar) {
    const block = firstWhere(0, this.#blockStarts.length, (at) => this.#blockStarts[at] > bar) - 1;
    if (this.#unpacked.block !== block) {
      const lines = unpack(document.querySelectorAll("script.lines")[block]).then((text) => text.split("\0"));
      this.#unpacked = { block, lines };
    }
    return (await this.#unpacked.lines)[bar - this.#blockStarts[block]];
  }

  // The command that an enqueue's bar queued, or -1.
  commandOf(bar) {
    const [track, start] = [this.track[bar], this.start[bar]];
    return this.queuedOn.findIndex((on, command) => on === track && this.queuedAt[command] === start);
  }

  // The first bar after `last` whose name holds `text`, starting over at the end. -1 if there is none.
  find(text, last) {
    const wanted = text.toLowerCase();
    const fits = this.labels.map(({ family, name }) => family !== "memory" && name.toLowerCase().includes(wanted));
    const precedes = (a, b) => this.start[a] < this.start[b] || (this.start[a] === this.start[b] && a < b);
    let [first, next] = [-1, -1];
    for (let bar = 0; bar < this.length; bar++) {
      if (!fits[this.label[bar]]) continue;
      if (first < 0 || precedes(bar, first)) first = bar;
      if (last >= 0 && precedes(last, bar) && (next < 0 || precedes(bar, next))) next = bar;
    }
    return next < 0 ? first : next;
  }
}
