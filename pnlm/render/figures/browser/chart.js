// A plain Plotly figure, as wide as its place.
import { element, plot } from "./elements.js";

export function mount(root, { figure: { data, layout } }, { Plotly }) {
  const sheet = root.appendChild(element("div", { style: `height: ${layout.height}px` }));
  new ResizeObserver(() => root.clientWidth && plot(Plotly, sheet, data, { ...layout, width: root.clientWidth })).observe(root);
}
