// Streamlit adds a history entry for each change of the query. Since every page writes its own query on arrival,
// Back would never get past that. So only another page, another step of the lesson, or a study gets an entry.
if (!window.pnlmHistory) {
  window.pnlmHistory = true;
  const push = history.pushState.bind(history);
  const place = ({ pathname, searchParams }) => `${pathname} ${searchParams.get("step")} ${searchParams.get("study")}`;
  const isHere = (address) => place(new URL(address, location.href)) === place(new URL(location.href));

  // A button that switches page first writes the next page's query into this page's entry, where Back would find it.
  let lastSeen = location.href;
  for (const kind of ["pointerdown", "click", "keydown"]) addEventListener(kind, () => (lastSeen = location.href), true);

  history.pushState = (state, title, address) => {
    if (isHere(address)) return history.replaceState(state, title, address);
    if (isHere(lastSeen)) history.replaceState(history.state, "", lastSeen);
    push(state, title, address);
  };

  // The menu's link to the open page keeps the query, and so would never lead out of a study.
  addEventListener("click", (event) => {
    const link = event.target.closest?.('[data-testid="stSidebarNavLink"]');
    if (link?.pathname !== location.pathname || !new URLSearchParams(location.search).has("study")) return;
    push(null, "", link.pathname);
    dispatchEvent(new PopStateEvent("popstate"));
  }, true);
}
