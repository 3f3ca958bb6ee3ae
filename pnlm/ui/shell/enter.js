// A growing text box starts as one line, so Enter should send its text. Shift+Enter still breaks the line.
if (!window.pnlmEnter) {
  window.pnlmEnter = true;
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    if (!event.target.matches(".st-key-text_boxes textarea")) return;
    event.preventDefault();
    event.target.blur();
    event.target.focus();
  });
}
