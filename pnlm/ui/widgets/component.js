// Streamlit's side of a figure's script, which is joined on above and gives `mount`.

// Streamlit's own copy, which it loads for the first chart on a page.
const loadedPlotly = new Promise(function look(found) {
  window.Plotly ? found(window.Plotly) : setTimeout(look, 10, found);
});

// Called again whenever the data or the theme changes. The scene is a string, so it is cheap to tell if that did.
export default function ({ data, parentElement, setStateValue, setTriggerValue }) {
  const kept = (parentElement.pnlmFigure ??= { root: parentElement.appendChild(document.createElement("div")) });
  kept.tell = null; // what a figure opens on is not the visitor's choice
  if (kept.scene !== data.scene) {
    kept.scene = data.scene;
    kept.root.className = "pn-figure";
    kept.root.style.cssText = data.height ? `--height: ${data.height}` : "";
    kept.update = mount(kept.root, JSON.parse(data.scene), {
      Plotly: loadedPlotly,
      address: data.address,
      onChoice: (choice) => kept.tell?.("choice", choice),
      onList: (rows) => setStateValue("listed", rows),
    });
  }
  kept.update?.(data.marks, data.address);
  if (Object.keys(data.address).length) kept.tell = setTriggerValue;
}
