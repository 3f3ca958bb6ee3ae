// Streamlit adds a history entry for each change of the query. Since every page writes its own query on
// arrival, Back would never get past that. So a change within one page replaces its entry instead.
if (!window.pnlmHistory) {
  window.pnlmHistory = true;
  const push = history.pushState.bind(history);
  history.pushState = (state, title, address) =>
    new URL(address, location.href).pathname === location.pathname
      ? history.replaceState(state, title, address)
      : push(state, title, address);
}
