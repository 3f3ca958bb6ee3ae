// A text and three prototypes in a plane. A star's size is its weight. Once the answer is revealed, a line's
// thickness is its contribution, and the student can move the text and the weights.
import { element, fill, pointIn, signed } from "./elements.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STEP = 0.1;
const WEIGHT_RANGE = { min: -1, max: 3, step: STEP };

export function mount(root, { names, prototypes, size, epsilon, revealed, ...start }) {
  let text = start.text;
  const weights = [...start.weights];
  const place = ([x, y]) => `left: ${(100 * x) / size[0]}%; bottom: ${(100 * y) / size[1]}%;`;
  const weightOf = (index) => weights[index].toFixed(1).replace("-", "−");

  const marks = element("div");
  const movable = { tabindex: 0, role: "application", "aria-label": "The text. Drag it, or move it with the arrow keys." };
  const handle = element("div.pn-toy-text", revealed ? movable : {}, element("b", {}, "the text"));
  const plane = element("div.pn-plane", { style: `--across: ${size[0]}; --up: ${size[1]}` }, marks, handle);
  const rankings = element("p.pn-toy-rankings", { "aria-live": "polite" });
  const values = names.map(() => element("b"));
  const sliders = names.map((name, index) => {
    const oninput = ({ target }) => ((weights[index] = target.valueAsNumber), draw());
    const slider = element("input", { type: "range", ...WEIGHT_RANGE, value: weights[index], "aria-label": `Weight of ${name}`, oninput });
    return element("label", {}, `Weight of ${name}: `, values[index], slider);
  });

  function star(index, distance, contribution) {
    const [x, y] = prototypes[index];
    const colour = `--c: var(${weights[index] < 0 ? "--pn-negative" : "--pn-positive"});`;
    const line = `width: ${(100 * distance) / size[0]}%; rotate: ${Math.atan2(text[1] - y, x - text[0])}rad;`;
    const thickness = `--thickness: ${Math.min(22, 1 + 9 * Math.abs(contribution))}px;`;
    return [
      element("i.pn-toy-line", { style: place(text) + line + colour + thickness }),
      element(
        y > text[1] ? "div.pn-toy-star.pn-above" : "div.pn-toy-star",
        { style: `${place([x, y])} ${colour} --weight: ${Math.abs(weights[index])}` },
        element("i", { "aria-hidden": true }, "★"),
        element(
          "span",
          {},
          element("b", {}, names[index]),
          `: distance ${distance.toFixed(2)}\nweight ${weightOf(index)}`,
          revealed && [", ", element("b", {}, `gives ${signed(contribution)}`)],
        ),
      ),
    ];
  }

  function draw() {
    const distances = prototypes.map(([x, y]) => Math.hypot(x - text[0], y - text[1]));
    const contributions = distances.map((distance, index) => weights[index] / (distance + epsilon));
    const ranked = (score) => [...names.keys()].sort((a, b) => score(b) - score(a)).map((index) => names[index]).join(", ");
    const byDistance = ranked((index) => -distances[index]);
    const byContribution = ranked((index) => contributions[index] || -Infinity); // as in the real ranking, no weight comes last
    fill(marks, names.flatMap((_, index) => star(index, distances[index], contributions[index])));
    handle.style.cssText = place(text);
    values.forEach((value, index) => fill(value, weightOf(index)));
    rankings.classList.toggle("pn-pass", byDistance === byContribution);
    const verdict = element("b", {}, byDistance === byContribution ? "They agree." : "They differ.");
    fill(rankings, `By distance: ${byDistance}. By contribution: ${byContribution}. `, verdict);
  }

  function moveTo(spot) {
    text = spot.map((at, axis) => Math.max(0, Math.min(size[axis], at)));
    draw();
  }

  function follow(event) {
    const [x, y] = pointIn(plane, event);
    moveTo([(x / plane.clientWidth) * size[0], (1 - y / plane.clientHeight) * size[1]]);
  }

  if (revealed) {
    plane.onclick = follow;
    handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
    handle.onpointermove = (event) => handle.hasPointerCapture(event.pointerId) && follow(event);
    handle.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      moveTo(text.map((at, axis) => at + STEP * ARROWS[event.key][axis]));
    };
  }
  root.classList.add("pn-toy");
  root.classList.toggle("pn-revealed", revealed);
  fill(root, plane, revealed && [rankings, element("div.pn-sliders", {}, sliders)]);
  draw();
}
