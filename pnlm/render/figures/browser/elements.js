// Strings only ever become text nodes, so a user's text can't become markup.
export function element(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  for (const [key, value] of Object.entries(properties))
    key.startsWith("on") ? (made[key] = value) : made.setAttribute(key, value);
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const fill = (parent, ...children) => parent.replaceChildren(...children.flat().filter(Boolean));

export const button = (text, label, onclick) =>
  element("button.pn-tool", { type: "button", title: label, "aria-label": label, onclick }, text);

export const chip = ({ label, colour, glyph }, ...more) =>
  element("span.pn-chip", { style: `--c: ${colour}` }, element("i", { "aria-hidden": true }, glyph), label, ...more);

export const quotation = (parts) =>
  parts.map((part, index) => element(index ? "div.pn-text.pn-second" : "div.pn-text", { dir: "auto" }, part));

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

// Only zero reads as 0, and nothing gets an exponent.
export function decimal(value) {
  if (value === 0) return "0";
  return value >= 0.1 ? value.toFixed(2) : value >= 0.001 ? value.toPrecision(2) : "≈0";
}

export const signed = (value) => (value <= -0.001 ? "−" : value >= 0.001 ? "+" : "") + decimal(Math.abs(value));

export const stepOf = (event) => ({ ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 })[event.key];

export function pointIn(box, event) {
  const { left, top } = box.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

// A tooltip that stays inside `box`, and clear of the point.
export function tooltip(box) {
  const tip = box.appendChild(element("div.pn-tip", { role: "tooltip", hidden: "" }));
  const hide = () => (tip.hidden = true);
  box.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
  function show([x, y], ...content) {
    fill(tip, ...content);
    tip.hidden = false;
    const left = Math.max(0, Math.min(x - tip.offsetWidth / 2, box.clientWidth - tip.offsetWidth));
    const above = y - tip.offsetHeight - 20;
    tip.style.translate = `${left}px ${above > 0 || y > box.clientHeight / 2 ? above : y + 24}px`;
  }
  return { show, hide };
}

export function downloadButton(Plotly, filename, figure) {
  return button("⤓", "Download the picture", async () => {
    const { data, layout } = structuredClone(figure());
    const paper = { paper_bgcolor: "white", plot_bgcolor: "white", font: { ...layout.font, color: "#1d1d2b" } };
    const size = { width: layout.width, height: layout.height, scale: 2 };
    (await Plotly).downloadImage({ data, layout: { ...layout, ...paper } }, { filename, format: "png", ...size });
  });
}

// Plotly only draws. Left to itself, it gives a star's click to a text beneath, and takes a swipe for a drag.
export async function plot(Plotly, sheet, data, layout) {
  const clear = { paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)" };
  const { fontFamily: family } = getComputedStyle(sheet);
  const figure = structuredClone({ data, layout: { ...layout, ...clear, font: { ...layout.font, family } } });
  return (await Plotly).react(sheet, { ...figure, config: { staticPlot: true } });
}
