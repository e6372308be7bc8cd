// Puts the bars in rows, and the rows one below the other.

const AXIS_HEIGHT = 24;
const ROW_HEIGHTS = { process: 24, thread: 22, ranges: 22, queue: 22, memory: 46 };
const TRACK_GAP = 6;
// These must show however short they are.
const STANDING_OUT = new Set(["failed", "unfinished", "marker"]);

// Bars in the order of time.
class Sequence {
  constructor(bars, members) {
    const order = (a, b) => bars.start[a] - bars.start[b] || bars.end[a] - bars.end[b];
    if (members.some((bar, at) => at > 0 && order(members[at - 1], bar) > 0)) members.sort(order);
    this.bars = bars;
    this.members = Uint32Array.from(members);
    this.length = members.length;
    // How long the bars before each took together.
    this.busy = new Float64Array(members.length + 1);
    members.forEach((bar, at) => (this.busy[at + 1] = this.busy[at] + bars.end[bar] - bars.start[bar]));
  }

  firstEndingFrom(time, from = 0) {
    return firstWhere(from, this.length, (at) => this.bars.end[this.members[at]] >= time);
  }

  // The bar at `time`, or else the nearest within `slack`, or -1.
  near(time, slack) {
    const next = this.firstEndingFrom(time);
    const distance = (bar) => Math.max(this.bars.start[bar] - time, time - this.bars.end[bar], 0);
    const around = [...this.members.subarray(Math.max(next - 1, 0), next + 1)].filter((bar) => distance(bar) <= slack);
    return around.sort((a, b) => distance(a) - distance(b))[0] ?? -1;
  }
}

class Rows {
  all = [];
  height = AXIS_HEIGHT;

  constructor(bars, described) {
    this.bars = bars;
    this.tracks = described.map(([kind, parent, name]) => ({ kind, parent, name, children: [], depths: [], rows: [] }));
    for (let bar = 0; bar < bars.length; bar++) (this.tracks[bars.track[bar]].depths[bars.depth[bar]] ??= []).push(bar);
    for (const track of this.tracks) this.tracks[track.parent]?.children.push(track);

    const kinds = ["thread", "queue", "memory"];
    const collator = new Intl.Collator("en", { numeric: true });
    const order = (a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || collator.compare(a.name, b.name);
    for (const process of this.tracks.filter((track) => track.kind === "process")) {
      process.depths.push([]);
      this.#add(process);
      for (const track of process.children.sort(order)) [...track.children, track].forEach((each) => this.#add(each));
    }
  }

  #add(track) {
    // A queue's lanes have one name.
    const previous = this.all.at(-1)?.track;
    const isLane = track.kind === "queue" && previous.kind === "queue" && previous.name === track.name;
    if (isLane) this.height -= TRACK_GAP;
    for (const members of Array.from(track.depths, (depth) => depth ?? [])) {
      const row = {
        track,
        title: isLane || track.rows.length ? "" : track.name,
        top: this.height,
        height: ROW_HEIGHTS[track.kind],
        sequence: new Sequence(this.bars, members),
        standingOut: new Sequence(
          this.bars,
          members.filter((bar) => STANDING_OUT.has(this.bars.family(bar))),
        ),
        peak: members.reduce((peak, bar) => Math.max(peak, this.bars.bytes[bar]), 0),
      };
      track.rows.push(row);
      this.all.push(row);
      this.height += row.height;
    }
    if (track.rows.length) this.height += TRACK_GAP;
    delete track.depths;
  }

  between(top, bottom) {
    const first = firstWhere(0, this.all.length, (at) => this.all[at].top + this.all[at].height > top);
    return this.all.slice(
      first,
      firstWhere(first, this.all.length, (at) => this.all[at].top > bottom),
    );
  }

  of(bar) {
    return this.tracks[this.bars.track[bar]].rows[this.bars.depth[bar]];
  }

  // The row of the call that queued a command, if the recording has that.
  ofEnqueue(command) {
    const time = this.bars.queuedAt[command];
    return this.tracks[this.bars.queuedOn[command]]?.rows.findLast((row) => row.sequence.near(time, 0) >= 0);
  }
}
