// What the map says about a prototype, and about texts.
import { chip, counted, decimal, element, percent, quotation, signed } from "./elements.js";

const quiet = (...content) => element("div.pn-quiet", {}, ...content);
const section = (title, ...content) => element("section", {}, element("h4", {}, title), ...content);

export const labelsOf = (scene, row) => scene.texts[row][1].map((index) => chip(scene.classes[index]));

export const textTip = (scene, row) => [
  element("div.pn-head", {}, "A training text", labelsOf(scene, row)),
  ...quotation(scene.texts[row][0]),
];

export function prototypeTip(scene, facts, column, others) {
  const row = facts.rows[column];
  const trust = facts.trust ? `, trust ${percent(facts.trust[column])}` : "";
  const measure = facts.leads ? `leads ${counted(facts.leads[column], "text")}${trust}` : `gap ${decimal(facts.gaps[column])}`;
  return [
    element("div.pn-head", {}, element("b", {}, facts.names[column]), labelsOf(scene, row), scene.lines && element("span", {}, measure)),
    ...quotation(scene.texts[row][0]),
    others > 0 && quiet(`Click again for ${others > 1 ? `the ${others} others` : "the other one"} here.`),
  ];
}

export const textList = (scene, rows, note = () => "") =>
  rows.map((row, index) => {
    const [parts, labels] = scene.texts[row];
    const marks = labels.map((label) => scene.classes[label]).map(({ label, colour, glyph }) =>
      element("i", { style: `color: ${colour}`, title: label, role: "img", "aria-label": label }, glyph));
    return element("div.pn-listed", {}, element("span", {}, marks), element("div", {}, quotation(parts)), quiet(note(index)));
  });

const breakable = (label) => label.split(/(?<=_)/).flatMap((piece) => [piece, element("wbr")]);

// A bar from `from` to `to`, both as shares of its track.
function meter(label, value, from, to, colour) {
  const style = `left: ${100 * Math.min(from, to)}%; width: ${100 * Math.abs(to - from)}%; background: ${colour}`;
  return element("div.pn-meter", {}, element("span", {}, breakable(label)), element("div", {}, element("i", { style })), element("b", {}, value));
}

function gapMeters(scene, facts, column) {
  const [gap, usual] = [facts.gaps[column], scene.neighbourDistance];
  const longest = Math.max(usual, ...scene.facts.trained.gaps);
  return element(
    "section.pn-gap",
    {},
    meter("Gap to this caption", decimal(gap), 0, gap / longest, "var(--pn-accent)"),
    meter("A text to its neighbour", decimal(usual), 0, usual / longest, "var(--pn-grey)"),
  );
}

function voterMeters(scene, facts, column) {
  const [leads, trust] = [facts.leads[column], facts.trust?.[column]];
  return element(
    "section.pn-voter",
    {},
    meter("Test texts that it leads", `${leads} of ${scene.heldOut.toLocaleString("en")}`, 0, leads / Math.max(...facts.leads), "var(--pn-accent)"),
    facts.trust && meter("Trust in its label", percent(trust), 0, trust, "var(--pn-positive)"),
    quiet("It is this very text, so its gap is 0. To lead a text is to give most to its answer."),
  );
}

function weightMeters(scene, weights) {
  const many = weights.length < scene.classes.length;
  const shown = many ? weights.filter(([, weight]) => weight) : weights;
  const [low, high] = [Math.min, Math.max].map((end) => end(0, ...shown.map(([, weight]) => weight)));
  const share = (weight) => (weight - low) / (high - low || 1);
  const meters = shown.map(([label, weight]) =>
    meter(scene.classes[label].label, signed(weight), share(0), share(weight), `var(--pn-${weight < 0 ? "negative" : "positive"})`));
  return section(many ? "Its largest weights" : "Its weight towards each class", meters);
}

export function prototypeCard(scene, facts, column) {
  const [weights, nearest] = [facts.weights[column], facts.nearest[column]];
  return [
    element("div.pn-caption", {}, quotation(scene.texts[facts.rows[column]][0])),
    (facts.leads ? voterMeters : gapMeters)(scene, facts, column),
    weights && !facts.trust && weightMeters(scene, weights),
    nearest?.length > 0 &&
      section("Other texts nearest to it", textList(scene, nearest.map(([row]) => row), (index) => decimal(nearest[index][1]))),
  ];
}
