// By a double click's second half, the first may have put another button under the pointer, such as the next card's
// Remove. So buttons in a container whose key starts with "once_" take only the first.
if (!window.pnlmDoubleClick) {
  window.pnlmDoubleClick = true;
  const dropRepeat = (event) => {
    if (event.detail < 2 || !event.target.closest?.('[class*="st-key-once_"] button')) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", dropRepeat, { capture: true });
}
