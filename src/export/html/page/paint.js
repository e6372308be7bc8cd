// Draws the timeline. The work grows with the pixels, not with the bars.

// With more commands in sight, arrows would hide them.
const MAX_ARROWS = 80;
const MIN_LABEL_WIDTH = 26;

class Painter {
  constructor(canvas, rows, view) {
    Object.assign(this, { canvas, rows, view, bars: rows.bars, pen: canvas.getContext("2d") });
  }

  paint() {
    const { canvas, pen, view } = this;
    const style = getComputedStyle(canvas);
    const colours = {};
    this.colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
    canvas.width = view.width * devicePixelRatio;
    canvas.height = view.height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `${style.fontSize} ${style.fontFamily}`;
    pen.textBaseline = "middle";

    const rows = this.rows.between(view.scroll, view.scroll + view.height);
    const ticks = this.#ticks();
    for (const { x } of ticks) this.#fill("rule", x, 0, 1, view.height);
    pen.translate(0, -view.scroll);
    for (const row of rows) (row.track.kind === "memory" ? this.#memory : this.#row).call(this, row);
    this.#arrows(rows);
    for (const bar of new Set([view.selected, view.hovered])) this.#outline(bar);
    this.#fill("card", 0, view.scroll, TITLES_WIDTH, view.height);
    this.#fill("rule", TITLES_WIDTH - 1, view.scroll, 1, view.height);
    for (const row of rows) this.#title(row);
    pen.translate(0, view.scroll);
    this.#fill("card", 0, 0, view.width, AXIS_HEIGHT);
    for (const { x, text } of ticks) {
      this.#fill("rule", x, 0, 1, AXIS_HEIGHT);
      this.#text("faint", text, x + 5, AXIS_HEIGHT / 2, view.width - x - 5);
    }
  }

  #fill(colour, x, y, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
  }

  #text(colour, text, x, y, room) {
    const { pen } = this;
    const fits = (candidate) => pen.measureText(candidate).width <= room;
    const cut = (length) => `${text.slice(0, length)}…`;
    const kept = fits(text) ? null : firstWhere(0, text.length, (length) => !fits(cut(length + 1)));
    pen.fillStyle = this.colour(colour);
    if (kept === null || kept > 1) pen.fillText(kept === null ? text : cut(kept), x, y);
  }

  #ticks() {
    const { view } = this;
    const least = Math.max(view.grain * 110, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    const first = Math.max(Math.ceil(view.from / step), 0);
    return Array.from({ length: Math.floor(view.to / step) - first + 1 }, (_, index) => {
      const time = (first + index) * step;
      return { x: Math.round(view.x(time)), text: formatMoment(time, step, view.to) };
    });
  }

  #title({ track, title, top, height, peak }) {
    if (track.kind === "process") {
      this.#fill("band", 0, top, this.view.width, height);
      return this.#text("text", title, 14, top + height / 2, this.view.width - 28);
    }
    this.#text("text", title, 22, top + 11, TITLES_WIDTH - 28);
    if (track.kind === "memory") this.#text("faint", `peak ${formatBytes(peak)}`, 22, top + 27, TITLES_WIDTH - 28);
  }

  // Calls `draw` with each bar in sight that is a pixel wide, and with each run of narrower ones that end in one pixel.
  #walk(sequence, draw) {
    const { bars, view } = this;
    for (let at = sequence.firstEndingFrom(view.from), next; at < sequence.length; at = next) {
      const [start, end] = [bars.start[sequence.members[at]], bars.end[sequence.members[at]]];
      if (start > view.to) break;
      const isWide = end - start >= view.grain;
      const left = isWide ? Math.max(view.x(start), TITLES_WIDTH) : Math.floor(view.x(end));
      const right = isWide ? Math.min(view.x(end), view.width) : left + 1;
      next = isWide ? at + 1 : sequence.firstEndingFrom(view.time(right), at + 1);
      draw(at, next, left, right - left);
    }
  }

  #row({ sequence, standingOut, top, height }) {
    const { bars, pen, view } = this;
    const { members, busy } = sequence;
    this.#walk(sequence, (first, next, left, width) => {
      // A pixel has the colour of a bar that takes much of its time, and is paler the idler it is.
      const middle = (busy[first] + busy[next]) / 2;
      const bar = members[firstWhere(first, next - 1, (at) => busy[at + 1] >= middle)];
      if (bars.family(bar) === "marker") return;
      pen.globalAlpha = Math.min(0.55 + (busy[next] - busy[first]) / view.grain, 1);
      this.#fill(bars.family(bar), left, top + 1, width > 3 ? width - 0.5 : width, height - 2);
      pen.globalAlpha = 1;
    });
    this.#walk(standingOut, (first, _, left, width) => {
      const family = bars.family(standingOut.members[first]);
      if (family !== "marker") return this.#fill(family, left, top, Math.max(width, 3), height);
      this.#fill(family, left, top, 1.5, height);
      this.#triangle(family, [left, top], [left + 8, top + 4], [left, top + 8]);
    });
    this.#walk(sequence, (first, _, left, width) => {
      if (width >= MIN_LABEL_WIDTH) this.#text("on-bar", caption(bars, members[first]), left + 4, top + 11, width - 7);
    });
  }

  #memory({ sequence, top, height, peak }) {
    const { members } = sequence;
    this.#walk(sequence, (first, next, left, width) => {
      // A long run is sampled. The odd step meets both phases of a loop that allocates and frees.
      let most = 0;
      for (let at = first; at < next; at += ((next - first) >> 8) | 1)
        most = Math.max(most, this.bars.bytes[members[at]]);
      const level = most && Math.max((most / peak) * (height - 2), 1);
      this.#fill("memory", Math.floor(left), top + height - level, Math.ceil(left + width) - Math.floor(left), level);
    });
  }

  #arrows(rows) {
    const { bars, view } = this;
    const inSight = rows
      .filter((row) => row.track.kind === "queue")
      .map(({ sequence }) => {
        return sequence.members.subarray(sequence.firstEndingFrom(view.from), sequence.firstEndingFrom(view.to) + 1);
      });
    if (inSight.reduce((sum, commands) => sum + commands.length, 0) <= MAX_ARROWS) {
      this.pen.globalAlpha = 0.55;
      for (const commands of inSight) commands.forEach((command) => this.#arrow("faint", command));
      this.pen.globalAlpha = 1;
    }
    if (view.focus < 0) return;
    if (this.linked?.bar !== view.focus) {
      const isCommand = bars.queuedOn[view.focus] >= 0;
      this.linked = { bar: view.focus, command: isCommand ? view.focus : bars.commandOf(view.focus) };
    }
    if (this.linked.command >= 0) this.#arrow("text", this.linked.command);
  }

  #arrow(colour, command) {
    const { bars, pen, view } = this;
    const [source, target] = [this.rows.ofEnqueue(command), this.rows.of(command)];
    if (!source || bars.queuedAt[command] > view.to || bars.start[command] < view.from) return;
    const x = (time) => Math.min(Math.max(view.x(time), -view.width), 2 * view.width);
    const [fromX, fromY, toX, toY] = [
      x(bars.queuedAt[command]),
      source.top + source.height - 1,
      x(bars.start[command]),
      target.top + 1,
    ];
    const bend = (fromY + toY) / 2;
    pen.strokeStyle = this.colour(colour);
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    pen.bezierCurveTo(fromX, bend, toX, bend - 6, toX, toY - 4);
    pen.stroke();
    this.#triangle(colour, [toX - 3, toY - 5], [toX + 3, toY - 5], [toX, toY]);
  }

  #triangle(colour, ...corners) {
    const { pen } = this;
    pen.fillStyle = this.colour(colour);
    pen.beginPath();
    for (const corner of corners) pen.lineTo(...corner);
    pen.fill();
  }

  #outline(bar) {
    if (bar < 0) return;
    const { bars, pen, view } = this;
    const { top, height } = this.rows.of(bar);
    const [left, right] = [Math.max(view.x(bars.start[bar]), 0), Math.min(view.x(bars.end[bar]), view.width + 2)];
    pen.strokeStyle = this.colour("text");
    if (left <= right) pen.strokeRect(left - 0.5, top + 0.5, right - left + 1, height - 1);
  }
}
