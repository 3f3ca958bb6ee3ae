// Streamlit presses a button for its shortcut. This adds what someone who answers quickly needs.
if (!window.pnlmKeys) {
  window.pnlmKeys = true;
  const DOUBLE_PRESS_MS = 500;
  const LONGEST_WAIT_MS = 10000;
  const app = document.querySelector('[data-testid="stApp"]');
  let last = { key: null, at: 0 };
  let awaitingNext = null; // a timer, from an answer until the next item is up
  let typedAhead = null;

  const boxKeys = () => JSON.parse(document.querySelector("[data-keys]")?.dataset.keys ?? "null");
  const boxFor = (key) => document.querySelector(`.st-key-${boxKeys()?.[key.toUpperCase()]} :is(input, textarea)`);
  const keyOf = (button) => button?.querySelector("kbd")?.textContent.toUpperCase();
  const buttonFor = (key) =>
    [...document.querySelectorAll("button:enabled")].find((button) => keyOf(button) === key.toUpperCase());
  const isAnswerKey = (key = "") => /^\w$|ENTER/i.test(key); // not an arrow, which may well be held
  const drop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };

  // The next item can be up before the second half of a double click lands, or while a key is still held.
  // Only the browser can tell those from a new answer.
  function answer(key, event) {
    const isEcho = key === last.key && event.timeStamp - last.at < DOUBLE_PRESS_MS;
    last = { key, at: event.timeStamp };
    if (isEcho || event.repeat || event.detail > 1) return drop(event), false;
    clearTimeout(awaitingNext);
    awaitingNext = setTimeout(stopWaiting, LONGEST_WAIT_MS);
    document.querySelector('[data-testid="stMain"]').scrollTo({ top: 0 }); // where the next text starts
    return true;
  }

  // The box on screen is about to go with its item. Letters typed into it would be lost, and the rest taken for answers.
  function typeAhead(event) {
    drop(event);
    if (event.key.length === 1) typedAhead.text += event.key;
    else if (event.key === "Backspace") typedAhead.text = typedAhead.text.slice(0, -1);
    else if (["Enter", "Escape"].includes(event.key)) typedAhead.ended = true;
  }

  function stopWaiting() {
    const box = typedAhead && boxFor(typedAhead.key);
    if (box) {
      box.focus();
      document.execCommand("insertText", false, typedAhead.text);
      if (typedAhead.ended) box.blur();
    }
    clearTimeout(awaitingNext);
    awaitingNext = typedAhead = null;
  }

  new MutationObserver(() => {
    if (app.dataset.testScriptState === "notRunning" || app.dataset.testConnectionState !== "CONNECTED") stopWaiting();
  }).observe(app, { attributeFilter: ["data-test-script-state", "data-test-connection-state"] });

  addEventListener("click", (event) => {
    const key = keyOf(event.target.closest?.("button"));
    if (boxKeys() && event.isTrusted && isAnswerKey(key)) answer(key, event);
  }, true);

  addEventListener("keydown", (event) => {
    if (!boxKeys() || !event.key || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const inBox = Object.keys(boxKeys()).find((key) => boxFor(key) === event.target);
    const typing = event.target.matches("input:not([type=checkbox], [type=radio]), textarea");
    if (awaitingNext && inBox) typedAhead ??= { key: inBox, text: "" };
    if (typedAhead) return typeAhead(event);
    if (typing) {
      const isList = event.target.role === "combobox"; // there, Enter chooses
      if (inBox && !isList && ["Enter", "Escape"].includes(event.key)) drop(event), event.target.blur();
    } else if (boxFor(event.key)) {
      drop(event);
      if (awaitingNext) typedAhead = { key: event.key, text: "" };
      else boxFor(event.key).focus();
    } else if (isAnswerKey(event.key) && buttonFor(event.key) && answer(event.key.toUpperCase(), event)) {
      drop(event); // by the character, since Streamlit goes by the key's place and so misses the numeric pad
      buttonFor(event.key).click();
    }
  }, true);
}
