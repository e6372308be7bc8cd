// Lets the mouse, fingers and keys change the view, and repaints when they do.

const REACH = 3;

class Controls {
  #canvas = byId("canvas");
  #scroller = byId("scroller");
  #isDue = false;
  #detailed = -1;
  #drag = null;

  constructor(rows, view) {
    Object.assign(this, { rows, view, bars: rows.bars, painter: new Painter(this.#canvas, rows, view) });
    byId("extent").style.height = `${rows.height}px`;
    this.#listenToPointer();
    this.#listenToKeys();
    this.#on(byId("zoom-in"), "click", () => view.zoom(2));
    this.#on(byId("zoom-out"), "click", () => view.zoom(1 / 2));
    this.#on(byId("fit"), "click", () => view.fit());
    this.#on(this.#scroller, "scroll", () => {});
    this.#on(matchMedia("(prefers-color-scheme: dark)"), "change", () => {});
    new ResizeObserver(() => this.#schedule()).observe(this.#scroller);
    this.#on(window, "hashchange", () => this.#follow(location.hash));
    // A second click on a link changes no address.
    this.#on(byId("summary"), "click", ({ target }) => target.hash && this.#follow(target.hash));
    showHint();
    this.#follow(location.hash);
    this.#update();
  }

  // Shows the span that an address such as `#from=5&to=9` gives in nanoseconds.
  #follow(hash) {
    const [, from, to] = hash.match(/^#from=(\d+)&to=(\d+)$/) ?? [];
    if (!from) return;
    this.view.frame(Number(from), Number(to));
    byId("timeline").scrollIntoView();
  }

  // Every event is followed by a repaint.
  #on(target, type, handle) {
    const listener = (event) => {
      handle(event);
      this.#schedule();
    };
    target.addEventListener(type, listener, { passive: false });
  }

  #schedule() {
    if (!this.#isDue) requestAnimationFrame(() => this.#update());
    this.#isDue = true;
  }

  #update() {
    const { view } = this;
    const { clientWidth: width, clientHeight: height, scrollTop: scroll } = this.#scroller;
    this.#isDue = false;
    Object.assign(view, { width, height, scroll });
    Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
    this.painter.paint();
    const from = Math.max(view.from, 0);
    byId("shown").value = `${formatDuration(view.to - from)} from ${formatMoment(from, view.span / 100, view.to)}`;
    if (this.#detailed !== view.focus) showDetails(this.rows, (this.#detailed = view.focus));
  }

  #barAt({ offsetX: x, offsetY: y }) {
    const { view } = this;
    const [row] = this.rows.between(y + view.scroll, y + view.scroll);
    if (!row || x < TITLES_WIDTH || y < AXIS_HEIGHT) return -1;
    const nearest = [row.standingOut, row.sequence].map((sequence) => sequence.near(view.time(x), REACH * view.grain));
    return nearest.find((bar) => bar >= 0) ?? -1;
  }

  #listenToPointer() {
    const [canvas, view] = [this.#canvas, this.view];
    this.#on(canvas, "wheel", (event) => {
      // Over the titles, the wheel scrolls as it does anywhere.
      if (event.offsetX < TITLES_WIDTH) return;
      event.preventDefault();
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX * unit);
      else view.zoom(Math.exp((-event.deltaY * unit) / 250), view.time(event.offsetX));
    });
    this.#on(canvas, "pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#drag = { x: event.clientX, y: event.clientY, distance: 0 };
    });
    this.#on(canvas, "pointermove", (event) => {
      if (!this.#drag) return void (view.hovered = this.#barAt(event));
      const [across, down] = [this.#drag.x - event.clientX, this.#drag.y - event.clientY];
      view.pan(across);
      this.#scroller.scrollTop += down;
      this.#drag = { x: event.clientX, y: event.clientY, distance: this.#drag.distance + Math.hypot(across, down) };
    });
    this.#on(canvas, "pointerup", (event) => {
      if (this.#drag?.distance <= REACH) view.selected = this.#barAt(event);
    });
    this.#on(canvas, "lostpointercapture", () => (this.#drag = null));
    this.#on(canvas, "pointerleave", () => (view.hovered = -1));
    this.#on(canvas, "dblclick", () => this.#reveal(view.selected));
  }

  #listenToKeys() {
    const { view } = this;
    const [zoomIn, zoomOut] = [() => view.zoom(1.5), () => view.zoom(1 / 1.5)];
    const [left, right] = [() => view.pan(-100), () => view.pan(100)];
    const keys = { "+": zoomIn, "=": zoomIn, "-": zoomOut, ArrowLeft: left, ArrowRight: right, 0: () => view.fit() };
    Object.assign(keys, { w: zoomIn, s: zoomOut, a: left, d: right, Escape: () => (view.selected = -1) });
    this.#on(document, "keydown", (event) => {
      if (event.target === byId("find")) return event.key === "Enter" && this.#find(event.target.value.trim());
      if (event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
      event.preventDefault();
      keys[event.key]();
    });
  }

  #find(text) {
    const found = this.bars.find(text, this.view.selected);
    Object.assign(this.view, { selected: found, hovered: -1 });
    if (found >= 0) return this.#reveal(found);
    this.#detailed = -1;
    showHint(`Nothing has “${text}” in its name.`);
  }

  #reveal(bar) {
    if (bar < 0) return;
    const { view } = this;
    view.frame(this.bars.start[bar], this.bars.end[bar]);
    const { top, height } = this.rows.of(bar);
    const isHidden = top < view.scroll + AXIS_HEIGHT || top + height > view.scroll + view.height;
    if (isHidden) this.#scroller.scrollTop = top - view.height / 2;
  }
}
