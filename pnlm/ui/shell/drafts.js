// The server hears of a form's text only when the form is sent or the box is left. This tab keeps what is in each box
// whose key came from `draft_key`, and puts it back when that box is drawn again.
if (!window.pnlmDrafts) {
  window.pnlmDrafts = true;
  const BOXES = '[class*="st-key-draft_"] :is(input, textarea)';
  const keyOf = (box) => box.closest('[class*="st-key-draft_"]').className.match(/draft_\w+/)[0];
  const seen = new WeakSet();

  addEventListener("input", ({ target }) => {
    if (target.matches(BOXES)) sessionStorage.setItem(keyOf(target), target.value);
  }, true);

  new MutationObserver(() => {
    for (const box of document.querySelectorAll(BOXES)) {
      if (seen.has(box)) continue;
      seen.add(box);
      const draft = sessionStorage.getItem(keyOf(box)) ?? box.value;
      if (draft === box.value) continue;
      // Through the element's own setter, or React would not notice.
      Object.getOwnPropertyDescriptor(Object.getPrototypeOf(box), "value").set.call(box, draft);
      box.dispatchEvent(new Event("input", { bubbles: true }));
      setTimeout(() => box.dispatchEvent(new FocusEvent("focusout", { bubbles: true }))); // which tells the server
    }
  }).observe(document.body, { childList: true, subtree: true });
}
