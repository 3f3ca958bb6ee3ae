// The next item can be up before the second half of a double click lands, or while a key is still held.
// Only the browser can tell those from a new answer, so it drops them here.
if (!window.pnlmStudyKeys) {
  window.pnlmStudyKeys = true;
  const DOUBLE_PRESS_MS = 500;
  let last = { what: null, at: 0 };

  const drop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const isEcho = (what, event) => {
    const echo = what === last.what && event.timeStamp - last.at < DOUBLE_PRESS_MS;
    last = { what, at: event.timeStamp };
    return echo;
  };

  addEventListener("click", (event) => {
    const button = event.target.closest?.(".st-key-annotating :is(.st-key-choices, .st-key-skip) button");
    if (!button || button.closest('[data-testid="stSelectbox"]')) return;
    if (isEcho(button.innerText, event) || event.detail > 1) return drop(event);
    // On a phone the buttons are below the fold, and the next text starts above it.
    document.querySelector('[data-testid="stMain"]').scrollTo({ top: 0 });
  }, true);

  addEventListener("keydown", (event) => {
    const comment = document.querySelector(".st-key-annotating .st-key-comment input");
    if (!comment || event.ctrlKey || event.metaKey || event.altKey) return;
    const box = { m: comment, l: document.querySelector(".st-key-choices input") }[event.key.toLowerCase()];
    if (event.target.matches("input, textarea")) {
      if (event.target === comment && ["Enter", "Escape"].includes(event.key)) {
        drop(event);
        comment.blur();
      }
    } else if (box) {
      drop(event);
      box.focus();
    } else if (/^(\w|Enter)$/.test(event.key) && (isEcho(event.key, event) || event.repeat)) {
      drop(event);
    }
  }, true);
}
