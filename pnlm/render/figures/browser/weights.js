// Heatmaps of the weights, each over one text's contributions, and the caption of the chosen column.
import { chip, downloadButton, element, fill, percent, plot, pointIn, quotation, signed, stepOf, tooltip } from "./elements.js";

const FEW_CLASSES = 3; // of more, the card gives two weights, and a tooltip any other

// `Plotly` may be a promise. `address` is read for the opening choice, and `onChoice` hears of changes.
export function mount(root, scene, { Plotly, address, onChoice }) {
  const [first, last] = [scene.panels[0], scene.panels.at(-1)];
  const heatmap = (panel) => panel.figure.data[0];
  const towards = scene.classes[scene.towards].label;
  const card = element("div.pn-chosen", { "aria-live": "polite" });
  let column;

  const change = (before, after) => (before === after ? signed(before) : `${signed(before)} → ${signed(after)}`);
  const heading = (index) =>
    element("div.pn-head", {}, element("b", {}, scene.names[index]), scene.captions[index][1].map((label) => chip(scene.classes[label])));

  function cellTip(panel, row, index) {
    const [was, now] = [first, panel].map((one) => heatmap(one).z[row]?.[index]);
    const fact =
      now === undefined
        ? `Contribution to ${towards}: ${signed(panel.figure.data[1].y[index])}`
        : `Towards ${scene.classes[scene.rows[row]].label}: ${signed(now)}${was === now ? "" : `, was ${signed(was)}`}`;
    return [heading(index), ...quotation(scene.captions[index][0]), element("b", {}, fact)];
  }

  function show(chosen) {
    column = chosen;
    root.style.setProperty("--column", column);
    const weightsIn = (row) => [first, last].map((panel) => heatmap(panel).z[row][column]);
    const rows = [...scene.rows.keys()];
    const strongest = rows.reduce((best, row) => (weightsIn(row)[0] > weightsIn(best)[0] ? row : best));
    const weights = rows
      .filter((row) => rows.length <= FEW_CLASSES || row === strongest || scene.rows[row] === scene.towards)
      .map((row) => chip(scene.classes[scene.rows[row]], element("b", {}, ` ${change(...weightsIn(row))}`)));
    const contribution = change(...[first, last].map((panel) => panel.figure.data[1].y[column]));
    fill(
      card,
      element("div.pn-caption", {}, heading(column), quotation(scene.captions[column][0])),
      element(
        "div",
        {},
        element("div.pn-legend", {}, "Weights:", weights),
        element("div", {}, `Contribution to ${towards}: `, element("b", {}, contribution)),
      ),
    );
  }

  function choose(chosen) {
    show(chosen);
    onChoice({ prototype: scene.names[chosen] });
  }

  function panelOf(panel) {
    const { data, layout } = panel.figure;
    const sheet = element("div", { style: `height: ${layout.height}px` });
    const label = `The weights ${panel.title}. The arrow keys go from column to column.`;
    const columns = element("div.pn-cells", { tabindex: 0, role: "application", "aria-label": label, style: `left: ${layout.margin.l}px` });
    const box = element("div.pn-heatmap", {}, sheet, columns);
    const tip = tooltip(box);
    const rowHeight = ((1 - layout.yaxis.domain[0]) * (layout.height - layout.margin.b)) / scene.rows.length;
    const cellAt = (event) => {
      const [x, y] = pointIn(columns, event);
      const index = Math.floor((x / columns.clientWidth) * scene.names.length);
      return [Math.floor(y / rowHeight), Math.max(0, Math.min(scene.names.length - 1, index))];
    };
    columns.onpointermove = (event) => event.pointerType === "mouse" && tip.show(pointIn(box, event), cellTip(panel, ...cellAt(event)));
    columns.onpointerleave = tip.hide;
    columns.onclick = (event) => choose(cellAt(event)[1]);
    columns.onkeydown = (event) => {
      if (!stepOf(event)) return;
      event.preventDefault();
      choose((column + stepOf(event) + scene.names.length) % scene.names.length);
    };
    new ResizeObserver(() => box.clientWidth && plot(Plotly, sheet, data, { ...layout, width: box.clientWidth })).observe(box);

    const withScale = () => ({
      data: [{ ...data[0], showscale: true }, data[1]],
      layout: { ...layout, width: 720, margin: { ...layout.margin, r: 80 } },
    });
    const title = element("h3", {}, "W", element("sub", {}, "f"), ` ${panel.title}`);
    const answers = panel.answer.map(([index, probability, predicted]) =>
      chip(scene.classes[index], element(predicted ? "b.pn-predicted" : "span", {}, ` ${percent(probability)}${predicted ? " ✓" : ""}`)));
    return element(
      "section",
      {},
      element("header", {}, title, key(panel), downloadButton(Plotly, `weights-${panel.stage}`, withScale)),
      box,
      element("div.pn-legend.pn-outcome", {}, "Answer:", answers),
    );
  }

  function key(panel) {
    if (panel !== first) return element("span.pn-quiet", {}, element("b.pn-cross", {}, "✕"), " was negative, now 0");
    const ramp = element("i.pn-ramp", { style: `background: linear-gradient(90deg, ${scene.scale.map(([at, colour]) => `${colour} ${100 * at}%`)})` });
    return element("span.pn-quiet", {}, signed(heatmap(panel).zmin), ramp, signed(heatmap(panel).zmax));
  }

  root.classList.add("pn-weights");
  root.style.setProperty("--columns", scene.names.length);
  fill(root, scene.panels.map(panelOf), scene.note && element("p.pn-note", {}, scene.note), card);
  const named = scene.names.indexOf(address.prototype);
  show(named >= 0 ? named : scene.opening);
}
