// The map: its switch, picture and legend and, if the scene has them, the cards beside it.
import { button, chip, counted, downloadButton, element, fill, pointIn, stepOf, tooltip } from "./elements.js";
import { labelsOf, prototypeCard, prototypeTip, textList, textTip } from "./map_card.js";
import { apart, mapPicture } from "./map_picture.js";

const MOST_CLASSES_NAMED = 5;
const REACH = { mouse: 7, finger: 20 }; // in pixels

// `Plotly` may be a promise. `address` is read for the opening choice; `onChoice` and `onList` hear of changes.
export function mount(root, scene, { Plotly, address, onChoice, onList }) {
  const stages = Object.keys(scene.facts);
  const hasCards = "nearest" in scene.facts.trained;
  const hasGaps = scene.lines && scene.facts.trained.gaps.some(Boolean);
  const facts = () => scene.facts[stage];
  let stage = hasCards && stages.includes(address.after) ? address.after : scene.openingStage;
  let column, listed, marks = {}, pile = null, corners = null, dragged = false, armed = false, zoom = 1, opened = false;

  const label = "A map of the training texts and the prototypes. The arrow keys go from star to star.";
  const box = element("div.pn-picture", { tabindex: 0, role: "application", "aria-label": label });
  const canvas = box.appendChild(element("div.pn-layers"));
  const picture = mapPicture(canvas, scene, Plotly);
  const tip = tooltip(box);
  const [legend, head, body] = [element("div.pn-legend"), element("div.pn-head"), element("div.pn-body", { "aria-live": "polite" })];
  const picker = element("select", { "aria-label": "Prototype", onchange: () => choose(Number(picker.value)) });
  const labels = element("span.pn-labels");
  const group = `stage-${Math.random()}`;
  const switches = stages.map((name) => {
    const radio = element("input", { type: "radio", name: group, onchange: () => moveTo(name), ...(name === stage && { checked: "" }) });
    return element("label", {}, radio, scene.facts[name].title);
  });
  const lassoSwitch = element("button.pn-tool.pn-lasso-switch", { type: "button", "aria-pressed": false, onclick: () => armLasso(!armed) }, "Lasso");
  const hint = box.appendChild(element("div.pn-hint", { role: "status", hidden: "" }, "Draw round some texts, to read and review them"));
  const tools = element(
    "div.pn-tools",
    {},
    stages.length > 1 && element("div.pn-switch", { role: "radiogroup", "aria-label": "Stage" }, switches),
    hasCards && lassoSwitch,
    button("+", "Zoom in on the chosen star", () => zoomBy(3)),
    button("−", "Zoom out", () => zoomBy(1 / 3)),
    downloadButton(Plotly, "map", picture.figure),
  );
  root.classList.add("pn-map");
  fill(root, element("div.pn-plot", {}, tools, box, legend), hasCards && element("aside.pn-side", {}, head, body));

  function showLegend() {
    const key = (glyph, meaning) => element("span", {}, element("b", {}, glyph), ` ${meaning}`);
    fill(
      legend,
      key("★", facts().leads ? "larger if it leads more" : "prototype"),
      scene.frames[stage].at(-1).marker.symbol.includes("x") && key("✖", "least trusted"),
      hasGaps && (stage === "trained" ? key("—", "gap to its caption") : key("—", "the way it came")),
      scene.classes.length > MOST_CLASSES_NAMED
        ? key("▼■●", `texts of ${scene.classes.length} classes`)
        : scene.classes.map((one) => chip(one)),
    );
  }

  function showChoice(duration) {
    const star = picture.stars().find(({ id }) => id === column);
    const caption = picture.spotOfText(facts().rows[column]);
    picture.choose(facts().names[column], star?.spot ?? caption, hasGaps && caption, duration);
    if (!hasCards || listed) return;
    if (!picker.querySelector(`[value="${column}"]`)) picker.append(new Option(facts().names[column], column));
    picker.value = column;
    fill(labels, labelsOf(scene, facts().rows[column]));
    if (!picker.isConnected) fill(head, button("‹", "Previous prototype", () => step(-1)), picker, button("›", "Next prototype", () => step(1)), labels);
    fill(body, prototypeCard(scene, facts(), column));
    body.scrollTop = 0;
  }

  function choose(chosen, duration) {
    [column, pile] = [chosen, null];
    if (listed && duration === undefined) list(null);
    showChoice(duration);
    tellChoice();
  }

  function tellChoice() {
    if (hasCards) onChoice({ prototype: facts().names[column], after: stage === "trained" ? null : stage, zoom, lasso: listed?.lasso ?? "" });
  }

  function zoomBy(factor) {
    zoom = picture.zoom(factor);
    tellChoice();
  }

  function step(by) {
    const columns = picture.stars().map(({ id }) => id);
    choose(columns.at((columns.indexOf(column) + by) % columns.length));
  }

  function showStage(name) {
    stage = name;
    const duration = picture.moveTo(stage);
    if (hasCards) fill(picker, picture.stars().map(({ id }) => new Option(facts().names[id], id)));
    tip.hide();
    showLegend();
    return duration;
  }

  function moveTo(name) {
    const chosen = facts().names[column];
    const duration = showStage(name);
    if (chosen) choose(Math.max(0, facts().names.indexOf(chosen)), duration);
  }

  // Texts take the card's place. Those of a search stay lit when the list is closed.
  function list(rows, title, lasso = null) {
    if (lasso || listed?.lasso) onList(lasso && rows);
    listed = rows && { lasso };
    root.classList.toggle("pn-listing", Boolean(rows));
    picture.light(rows ?? marks.found?.rows);
    if (!rows) return;
    const close = button("✕", "Back to the prototype", () => choose(column));
    const more = rows.length > scene.mostListed && element("p.pn-quiet", {}, `These are the first ${scene.mostListed}. The download has them all.`);
    fill(head, element("b.pn-title", {}, `${counted(rows.length, "text")} ${title}`), close);
    fill(body, textList(scene, rows.slice(0, scene.mostListed)), more);
    body.scrollTop = 0;
  }

  // Stars come before texts. A pile that was just clicked keeps its order, so that further clicks go through it.
  function under(point, reach) {
    const stars = picture.starsAt(point, reach);
    const same = pile && stars.length && (apart(point, pile.point) < 2 || apart(stars[0].spot, pile.stars[pile.index].spot) === 0);
    if (same) return { ...pile, again: true };
    if (stars.length) return { point, index: 0, stars: stars.filter(({ spot, size }) => apart(picture.pixel(spot), picture.pixel(stars[0].spot)) < size / 3) };
    return { row: picture.textAt(point, reach)?.id };
  }

  function describe(point, { stars, index, row }) {
    box.style.cursor = stars ? "pointer" : "";
    if (stars) tip.show(point, prototypeTip(scene, facts(), stars[index].id, stars.length - 1));
    else if (row !== undefined) tip.show(point, textTip(scene, row));
    else tip.hide();
  }

  // A mouse can always draw the lasso. A finger can only once it is armed, since a swipe must scroll the page.
  function armLasso(on) {
    armed = on;
    lassoSwitch.setAttribute("aria-pressed", on);
    box.classList.toggle("pn-armed", on);
    hint.hidden = !on;
  }

  function listInside(lasso) {
    const rows = picture.textsInside(lasso);
    list(rows, "selected", lasso);
    if (rows.length) armLasso(false);
    tellChoice();
  }

  let finger = false;
  const reach = () => (finger ? REACH.finger : REACH.mouse);
  box.onpointerdown = (event) => {
    [finger, dragged] = [event.pointerType !== "mouse", false];
    corners = hasCards && (armed || !finger) && event.button === 0 ? [pointIn(box, event)] : null;
    if (corners) box.setPointerCapture(event.pointerId);
  };
  box.onpointermove = (event) => {
    const point = pointIn(box, event);
    if (!corners) return event.pointerType === "mouse" && describe(point, under(point, REACH.mouse));
    corners.push(point);
    dragged ||= apart(point, corners[0]) > reach();
    if (dragged) tip.hide(), picture.showLasso(corners);
  };
  box.onpointerup = box.onpointercancel = () => {
    if (corners && dragged) listInside(picture.outline(corners));
    corners = null;
    picture.showLasso(null);
  };
  box.onclick = (event) => {
    if (dragged) return;
    const point = pointIn(box, event);
    const found = under(point, reach());
    const voter = facts().rows.indexOf(found.row);
    if (found.stars) {
      if (found.again) found.index = (found.index + 1) % found.stars.length;
      choose(found.stars[found.index].id);
      pile = found;
    } else if (voter >= 0) choose(voter);
    describe(point, found); // after a tap too: on a phone, the card may be below the screen
  };
  root.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    armLasso(false);
    if (listed) choose(column);
  };
  box.onkeydown = (event) => {
    if (!stepOf(event)) return;
    event.preventDefault();
    step(stepOf(event));
    const star = picture.stars().find(({ id }) => id === column);
    if (hasCards) tip.hide();
    else describe(picture.pixel(star.spot), { stars: [star], index: 0 });
  };

  showStage(stage);
  if (hasCards) {
    const named = [address.prototype, scene.facts.trained.names[scene.opening]].map((name) => facts().names.indexOf(name));
    column = named.find((index) => index >= 0) ?? 0;
    showChoice();
    zoom = picture.zoom(address.zoom ?? 1);
  }

  // What a visitor has typed: `typed` is a spot, and `found` the result of a search.
  return function update(next) {
    const searched = next.found?.query !== marks.found?.query;
    marks = next;
    picture.pin(marks.typed);
    if (searched) {
      scene.texts = { ...marks.found?.texts, ...scene.texts };
      list(marks.found?.rows, `with “${marks.found?.query}”`);
      showChoice();
    }
    if (hasCards && !opened && address.lasso) listInside(address.lasso);
    opened = true;
  };
}
