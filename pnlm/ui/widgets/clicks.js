// Our own HTML can't talk to Python. So this passes on a click on anything that has a data-pick.
export default function ({ setTriggerValue }) {
  const pass = (event) => {
    const picked = event.target.closest?.("[data-pick]");
    if (!picked) return;
    window.pnlmFocus = picked.tabIndex >= 0 && event.detail === 0 ? picked.dataset.pick : null;
    setTriggerValue("picked", picked.dataset.pick);
  };
  // The page is drawn anew after each pick, which would send a keyboard user back to the top.
  const refocus = new MutationObserver(() => {
    if (window.pnlmFocus && document.activeElement === document.body)
      document.querySelector(`[data-pick="${CSS.escape(window.pnlmFocus)}"]:not([tabindex])`)?.focus();
  });
  document.addEventListener("click", pass);
  refocus.observe(document.body, { childList: true, subtree: true });
  return () => {
    document.removeEventListener("click", pass);
    refocus.disconnect();
  };
}
