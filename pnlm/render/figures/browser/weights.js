// Heatmaps of the weights, each over one text's contributions, and the caption of the chosen column.
import { button, chip, downloadButton, element, fill, plot, pointIn, quotation, signed, stepOf, tooltip } from "./elements.js";

const FEW_CLASSES = 3; // of more, the card gives two weights, and a tooltip any other

// `Plotly` may be a promise. `address` is read for the opening choice, and `onChoice` hears of changes.
// A page that can switch prototypes off calls the returned function with the answers and effects that follow.
export function mount(root, scene, { Plotly, address, onChoice }) {
  const [first, last] = [scene.panels[0], scene.panels.at(-1)];
  const heatmap = (panel) => panel.figure.data[0];
  const towards = scene.classes[scene.towards].label;
  const [title, caption, numbers] = [element("div.pn-head"), element("div"), element("div")];
  const power = element("button.pn-power", { type: "button", onclick: (event) => event.detail < 2 && choose(column, true) });
  const arrows = [button("‹", "The previous prototype", () => step(-1)), button("›", "The next prototype", () => step(1))];
  const tools = element("div.pn-legend", {}, arrows, title, power);
  const card = element("div.pn-chosen", { "aria-live": "polite" }, element("div.pn-caption", {}, tools, caption), numbers);
  const names = scene.names.map((name) => name.split(" ")[0]); // as the address has them
  const views = []; // for each panel, the parts that a switch changes
  let [column, without, effects] = [scene.opening, [], null];
  const isOff = (index) => without.includes(names[index]);

  const change = (before, after) => (before === after ? signed(before) : `${signed(before)} → ${signed(after)}`);
  const heading = (index) =>
    element("div.pn-head", {}, element("b", {}, scene.names[index]), scene.captions[index][1].map((label) => chip(scene.classes[label])));

  function cellTip(panel, row, index) {
    const [was, now] = [first, panel].map((one) => heatmap(one).z[row]?.[index]);
    const fact =
      now === undefined
        ? `Contribution to ${towards}: ${signed(panel.figure.data[1].y[index])}`
        : `Towards ${scene.classes[scene.rows[row]].label}: ${signed(now)}${was === now ? "" : `, was ${signed(was)}`}`;
    const effect = effects?.[scene.panels.indexOf(panel)][index];
    const hint = effect && element("div", {}, `Effect: ${effect}. Click to switch it ${isOff(index) ? "on" : "off"}.`);
    return [heading(index), ...quotation(scene.captions[index][0]), element("b", {}, fact), hint];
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
    const effect = effects && [...new Set(effects.map((each) => each[column]))].join(" → ");
    power.textContent = isOff(column) ? "Switch on" : "Switch off";
    power.hidden = !effects;
    fill(title, ...heading(column).children);
    fill(caption, quotation(scene.captions[column][0]));
    fill(
      numbers,
      element("div.pn-legend", {}, "Weights:", weights),
      element("div", {}, `Contribution to ${towards}: `, element("b", {}, contribution), effect && [". Effect: ", element("b", {}, effect)]),
    );
    const covers = () => [...names.keys()].filter(isOff).map((index) => element("i.pn-cover", { style: `--at: ${index}` }));
    for (const { columns } of views) fill(columns, covers());
  }

  function choose(chosen, switching) {
    if (switching && effects) without = isOff(chosen) ? without.filter((name) => name !== names[chosen]) : [...without, names[chosen]];
    show(chosen);
    onChoice({ prototype: names[chosen], without });
  }

  const step = (by) => choose((column + by + names.length) % names.length);
  const answerChips = (answer) =>
    answer.map(([index, probability, predicted]) =>
      chip(scene.classes[index], element(predicted ? "b.pn-predicted" : "span", {}, ` ${probability}${predicted ? " ✓" : ""}`)));

  function panelOf(panel) {
    const { data, layout } = panel.figure;
    const sheet = element("div", { style: `height: ${layout.height}px` });
    const label = `The weights ${panel.title}. The arrow keys go from column to column, and Enter acts as a click.`;
    const columns = element("div.pn-cells", { tabindex: 0, role: "application", "aria-label": label, style: `left: ${layout.margin.l}px` });
    const box = element("div.pn-heatmap", {}, sheet, columns);
    const tip = tooltip(box);
    const rowHeight = ((1 - layout.yaxis.domain[0]) * (layout.height - layout.margin.b)) / scene.rows.length;
    const cellAt = (event) => {
      const [x, y] = pointIn(columns, event);
      const index = Math.floor((x / columns.clientWidth) * scene.names.length);
      return [Math.floor(y / rowHeight), Math.max(0, Math.min(scene.names.length - 1, index))];
    };
    const point = (event) => event.pointerType === "mouse" && tip.show(pointIn(box, event), cellTip(panel, ...cellAt(event)));
    columns.onpointermove = point;
    columns.onpointerleave = tip.hide;
    columns.onclick = (event) => {
      choose(cellAt(event)[1], event.detail < 2 || cellAt(event)[1] !== column); // a double click acts once
      point(event);
      // On a phone, what a tap changes may be off the screen.
      if (event.pointerType === "touch") for (const part of [card, outcome]) part.scrollIntoView({ block: "nearest" });
    };
    columns.onkeydown = (event) => {
      const pressing = ["Enter", " "].includes(event.key);
      if (!pressing && !stepOf(event)) return;
      event.preventDefault();
      pressing ? choose(column, true) : step(stepOf(event));
    };
    new ResizeObserver(() => box.clientWidth && plot(Plotly, sheet, data, { ...layout, width: box.clientWidth })).observe(box);

    const withScale = () => ({
      data: [{ ...data[0], showscale: true }, { ...data[1], y: data[1].y.map((value, index) => (isOff(index) ? 0 : value)) }],
      layout: { ...layout, width: 720, margin: { ...layout.margin, r: 80 } },
    });
    const name = element("h3", {}, "W", element("sub", {}, "f"), ` ${panel.title}`);
    const outcome = element("div.pn-legend.pn-outcome", { role: "status" }, "Answer:", answerChips(panel.answer));
    views.push({ columns, outcome });
    const header = element("header", {}, name, key(panel), downloadButton(Plotly, `weights-${panel.stage}`, withScale));
    return element("section", {}, header, box, outcome);
  }

  function key(panel) {
    if (panel !== first) return element("span.pn-quiet", {}, element("b.pn-cross", {}, "✕"), " was negative, now 0");
    const ramp = element("i.pn-ramp", { style: `background: linear-gradient(90deg, ${scene.scale.map(([at, colour]) => `${colour} ${100 * at}%`)})` });
    return element("span.pn-quiet", {}, signed(heatmap(panel).zmin), ramp, signed(heatmap(panel).zmax));
  }

  root.classList.add("pn-weights");
  root.style.setProperty("--columns", scene.names.length);
  fill(root, scene.panels.map(panelOf), scene.note && element("p.pn-note", {}, scene.note), card);
  const named = ({ prototype }) => (names.includes(prototype) ? names.indexOf(prototype) : column);
  show(named(address));

  return (marks, now) => {
    [without, effects] = [now.without ?? [], marks.effects];
    marks.answers?.forEach((answer, place) => fill(views[place].outcome, !without.length && "Answer:", answerChips(answer)));
    show(root.contains(document.activeElement) ? column : named(now)); // the visitor may be ahead of the server
  };
}
