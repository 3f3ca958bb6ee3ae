// Streamlit's side of a figure's script, which is joined on above and gives `mount`.

// Streamlit's own copy, which it loads for the first chart on a page.
const loadedPlotly = new Promise(function look(found) {
  window.Plotly ? found(window.Plotly) : setTimeout(look, 10, found);
});

function writeAddress(choice) {
  const address = new URL(location);
  for (const [name, value] of Object.entries(choice))
    value ? address.searchParams.set(name, value) : address.searchParams.delete(name);
  if (address.href !== location.href) history.replaceState(history.state, "", address);
}

// Called again whenever the data or the theme changes. The scene is a string, so it is cheap to tell if that did.
export default function ({ data, parentElement, setStateValue }) {
  const kept = (parentElement.pnlmFigure ??= { root: parentElement.appendChild(document.createElement("div")), choice: {} });
  if (kept.scene !== data.scene) {
    kept.scene = data.scene;
    kept.root.className = "pn-figure";
    kept.root.style.cssText = data.height ? `--height: ${data.height}` : "";
    kept.update = mount(kept.root, JSON.parse(data.scene), {
      Plotly: loadedPlotly,
      address: { ...Object.fromEntries(new URLSearchParams(location.search)), ...kept.choice },
      onChoice: (choice) => writeAddress((kept.choice = choice)),
      onList: (rows) => setStateValue("listed", rows),
    });
  }
  writeAddress(kept.choice); // the server doesn't know of it, and may just have written the address
  kept.update?.(data.marks);
}
