// Which part of the timeline is on the screen, and which bar is chosen.

const TITLES_WIDTH = 170;
const MIN_SPAN = 50;

class View {
  width = 0;
  height = 0;
  scroll = 0;
  selected = -1;
  hovered = -1;

  constructor(bars) {
    const first = bars.start.reduce((a, b) => Math.min(a, b), bars.start[0] ?? 0);
    const last = bars.end.reduce((a, b) => Math.max(a, b), first + MIN_SPAN);
    const margin = (last - first) / 100;
    this.whole = { from: first - margin, span: last - first + 2 * margin };
    this.fit();
  }

  get to() {
    return this.from + this.span;
  }

  // Nanoseconds a pixel.
  get grain() {
    return this.span / Math.max(this.width - TITLES_WIDTH, 1);
  }

  // The bar that the details tell of.
  get focus() {
    return this.hovered < 0 ? this.selected : this.hovered;
  }

  x(time) {
    return TITLES_WIDTH + (time - this.from) / this.grain;
  }

  time(x) {
    return this.from + (x - TITLES_WIDTH) * this.grain;
  }

  // Puts `time` at the fraction `place` of the width.
  #show(time, place, span) {
    const { whole } = this;
    // Far from zero, a double is too coarse for the closest zoom.
    this.span = Math.min(Math.max(span, MIN_SPAN, time / 2 ** 40), whole.span);
    this.from = Math.max(Math.min(time - place * this.span, whole.from + whole.span - this.span), whole.from);
  }

  fit() {
    Object.assign(this, this.whole);
  }

  zoom(factor, time = this.from + this.span / 2) {
    this.#show(time, (time - this.from) / this.span, this.span / factor);
  }

  pan(pixels) {
    this.#show(this.from + pixels * this.grain, 0, this.span);
  }

  frame(start, end) {
    this.#show((start + end) / 2, 0.5, end > start ? 3 * (end - start) : this.span);
  }
}
