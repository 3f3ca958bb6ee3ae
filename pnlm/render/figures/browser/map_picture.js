// The map's figure on screen, and what lies under a point of it.
import { element, plot } from "./elements.js";

const MOVE_MILLISECONDS = 1300;
const USUAL_SCALE = 350; // pixels to the map's height, on a projector
const LASSO_STEPS = 10_000; // to the map's height. A lasso's corners are whole steps, so that they fit in an address
const MOST_CORNERS = 60;
export const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export function mapPicture(box, { clouds, frames, ranges, classes }, Plotly) {
  const [canvas, sheet] = [element("canvas"), element("div")];
  const [trail, ring] = ["div.pn-trail", "div.pn-ring"].map((tag) => element(tag, { hidden: "" }));
  const lasso = element("div.pn-lasso");
  box.append(canvas, trail, sheet, lasso, ring);
  const shown = { stage: "trained", zoom: 1, centre: null, lit: null, typed: null };
  let view, chosen;

  // Marks shrink on a phone, and grow a little with the zoom.
  const growth = () => (view ? Math.min(1.8, (view.scale / USUAL_SCALE) ** 0.45) : 1);
  const grown = (size) => (size.map ? size.map(grown) : size * growth());
  const traces = () =>
    frames[shown.stage].map((trace) => (trace.marker ? { ...trace, marker: { ...trace.marker, size: grown(trace.marker.size) } } : trace));
  const pixel = ([x, y]) => [(x - view.left) * view.scale, (view.top - y) * view.scale];
  const inView = (spot) => pixel(spot).every((at, axis) => at > 10 && at < [view.width, view.height][axis] - 10);
  const points = ({ x, y, customdata, marker }) =>
    x.map((_, i) => ({ id: customdata[i], spot: [x[i], y[i]], size: marker.size[i] ?? marker.size }));
  const texts = clouds.map(points);
  const stars = () => points(traces().at(-1));

  // One scale for both axes, so that the lines stay in proportion to the gaps.
  function measure() {
    const [width, height] = [box.clientWidth, box.clientHeight];
    const [[x0, x1], [y0, y1]] = ranges;
    const scale = shown.zoom * Math.min(width / (x1 - x0), height / (y1 - y0));
    const [x, y] = shown.zoom > 1 ? shown.centre : [(x0 + x1) / 2, (y0 + y1) / 2];
    view = { width, height, scale, left: x - width / 2 / scale, top: y + height / 2 / scale };
  }

  function layout() {
    const { width, height, scale, left, top } = view;
    const accent = getComputedStyle(box).getPropertyValue("--pn-accent");
    const pin = { text: "your text", ax: 0, bgcolor: accent, arrowcolor: accent, arrowhead: 6, arrowsize: 1.4, borderpad: 3 };
    const pins = shown.typed ? [{ x: shown.typed[0], y: shown.typed[1], ay: pixel(shown.typed)[1] < 60 ? 40 : -40 }] : [];
    return {
      width,
      height,
      margin: { l: 0, r: 0, t: 0, b: 0, autoexpand: false },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "top", itemsizing: "constant" },
      xaxis: { visible: false, range: [left, left + width / scale] },
      yaxis: { visible: false, range: [top - height / scale, top] },
      annotations: pins.map((at) => ({ ...pin, ...at, arrowwidth: 2, font: { color: "white", size: 16 } })),
    };
  }

  // On a canvas: as SVG, 10,000 texts take a second to draw, and make the move stutter.
  function paintTexts() {
    [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    for (const lit of shown.lit ? [false, true] : [false])
      clouds.forEach(({ marker }, index) => {
        pen.font = `${grown(marker.size + (lit ? 6 : 3))}px sans-serif`;
        pen.fillStyle = marker.color;
        pen.globalAlpha = lit ? 1 : marker.opacity * (shown.lit ? 0.4 : 1);
        for (const { id, spot } of texts[index])
          if (Boolean(shown.lit?.has(id)) === lit) pen.fillText(classes[index].glyph, ...pixel(spot));
      });
  }

  function markChosen(duration = 0) {
    trail.hidden = ring.hidden = !chosen || !view;
    if (ring.hidden) return;
    const [x, y] = pixel(chosen.spot);
    ring.dataset.name = chosen.name;
    ring.classList.toggle("pn-low", y < 50);
    Object.assign(ring.style, { transitionDuration: `${duration}ms`, translate: `${x}px ${y}px` });
    trail.hidden = !chosen.line;
    if (trail.hidden) return;
    const [from, to] = chosen.line.map(pixel);
    const angle = Math.atan2(to[1] - from[1], to[0] - from[0]);
    Object.assign(trail.style, { translate: `${from[0]}px ${from[1]}px`, width: `${apart(from, to)}px`, rotate: `${angle}rad` });
  }

  function draw() {
    if (!box.clientWidth) return;
    measure();
    paintTexts();
    markChosen();
    plot(Plotly, sheet, traces(), layout());
  }

  const within = (candidates, point, reach) =>
    candidates
      .map((candidate) => ({ ...candidate, distance: apart(pixel(candidate.spot), point) }))
      .filter((candidate) => candidate.distance <= Math.max(reach, 0.7 * candidate.size))
      .sort((a, b) => a.distance - b.distance);

  new ResizeObserver(draw).observe(box);
  return {
    pixel,
    stars,
    starsAt: (point, reach) => within(stars(), point, reach),
    textAt: (point, reach) => within(texts.flat(), point, reach)[0],
    spotOfText: (row) => texts.flat().find((text) => text.id === row)?.spot,
    figure: () => ({ data: [...clouds, ...traces()], layout: layout() }),
    // From pixels to "x_y_x_y…" on the map, which means the same texts on any screen.
    outline(corners) {
      const every = Math.ceil(corners.length / MOST_CORNERS);
      const spots = corners.filter((_, i) => i % every === 0).map(([x, y]) => [view.left + x / view.scale, view.top - y / view.scale]);
      return spots.flat().map((at) => Math.round(at * LASSO_STEPS)).join("_");
    },
    textsInside(outline) {
      const [path, pen] = [new Path2D(`M${outline.replaceAll("_", " ")}Z`), new OffscreenCanvas(1, 1).getContext("2d")];
      return texts.flat().filter(({ spot: [x, y] }) => pen.isPointInPath(path, x * LASSO_STEPS, y * LASSO_STEPS)).map(({ id }) => id);
    },
    showLasso(corners) {
      lasso.style.clipPath = corners ? `polygon(${corners.map(([x, y]) => `${x}px ${y}px`)})` : "";
    },
    light(rows) {
      shown.lit = rows?.length ? new Set(rows) : null;
      if (view) paintTexts();
    },
    pin(typed) {
      shown.typed = typed;
      if (view) plot(Plotly, sheet, traces(), layout());
    },
    zoom(factor) {
      shown.zoom = Math.max(1, Math.min(27, shown.zoom * factor));
      shown.centre = chosen?.spot ?? stars()[0].spot;
      draw();
      return Math.round(shown.zoom);
    },
    moveTo(stage) {
      shown.stage = stage;
      if (!view) return 0;
      const duration = matchMedia("(prefers-reduced-motion)").matches ? 0 : MOVE_MILLISECONDS;
      plot(Plotly, sheet, traces(), { ...layout(), transition: { duration, easing: "cubic-in-out" } });
      return duration;
    },
    choose(name, spot, caption, duration) {
      const start = frames.trained.at(-1);
      const index = start.ids.indexOf(name);
      chosen = spot && { name, spot, line: caption && index >= 0 && [caption, [start.x[index], start.y[index]]] };
      if (!chosen || shown.zoom === 1 || !view || inView(spot)) return markChosen(duration);
      shown.centre = spot;
      draw();
    },
  };
}
