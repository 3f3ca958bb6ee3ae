// Our own HTML can't talk to Python. So this passes on a click on anything that has a data-pick.
// Its data-shows selects what the click changes, and its data-then is the pick of the button that takes its place.
export default function ({ data, setTriggerValue }) {
  const prefix = data ?? "";
  const pass = (event) => {
    const picked = event.target.closest?.("[data-pick]");
    if (!picked?.dataset.pick.startsWith(prefix)) return;
    const { pick, then, shows } = picked.dataset;
    window.pnlmFocus = picked.tabIndex >= 0 && event.detail === 0 ? (then ?? pick) : null;
    if (shows) document.querySelector(shows)?.scrollIntoView({ block: "nearest" });
    setTriggerValue("picked", pick.slice(prefix.length));
  };
  // The page is drawn anew after each pick, which would send a keyboard user back to the top.
  const refocus = new MutationObserver(() => {
    if (window.pnlmFocus && document.activeElement === document.body)
      document.querySelector(`:is(a, button)[data-pick="${CSS.escape(window.pnlmFocus)}"]:not([tabindex])`)?.focus({ preventScroll: true });
  });
  document.addEventListener("click", pass);
  refocus.observe(document.body, { childList: true, subtree: true });
  return () => {
    document.removeEventListener("click", pass);
    refocus.disconnect();
  };
}
