if (!window.pnlmReview) {
  window.pnlmReview = true;

  // The table scrolls by itself to keep the current row in sight, but only when that row changes.
  let shown = null;
  new MutationObserver(() => {
    const row = document.querySelector(".pn-rows [aria-current]");
    const box = row?.closest(".st-key-review_table");
    if (!box || row.dataset.pick === shown) return;
    shown = row.dataset.pick;
    const [inner, outer] = [row, box].map((element) => element.getBoundingClientRect());
    if (inner.top < outer.top + inner.height / 2 || inner.bottom > outer.bottom - inner.height / 2)
      box.scrollTop += inner.top - outer.top - outer.height / 3;
  }).observe(document.body, { childList: true, subtree: true });

  // The table and the panel get the height that is left, since the lines above them can wrap.
  const fit = () => {
    const panel = document.querySelector(".st-key-review_panel"), main = panel?.closest('[data-testid="stMain"]');
    if (!main || !panel.offsetParent) return;
    const above = Math.round(panel.getBoundingClientRect().top + main.scrollTop);
    document.documentElement.style.setProperty("--above-review", `${above}px`);
  };
  setInterval(fit, 200);

  // On a phone the row's panel is above the table, and out of sight.
  addEventListener("click", (event) => {
    if (event.target.closest?.(".pn-rows tbody"))
      document.querySelector(".pn-review-row").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
}
