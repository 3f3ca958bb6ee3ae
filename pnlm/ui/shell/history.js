// Streamlit adds a history entry for each change of the query. Since every page writes its own query on
// arrival, Back would never get past that. So only another page, or another step of the lesson, gets an entry.
if (!window.pnlmHistory) {
  window.pnlmHistory = true;
  const push = history.pushState.bind(history);
  const place = (address) => `${address.pathname} ${address.searchParams.get("step")}`;
  history.pushState = (state, title, address) =>
    place(new URL(address, location.href)) === place(new URL(location.href))
      ? history.replaceState(state, title, address)
      : push(state, title, address);
}
