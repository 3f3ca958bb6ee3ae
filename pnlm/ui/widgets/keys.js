// Streamlit presses a button for its shortcut, on whichever item is still on screen. Here keys wait in line instead,
// and each is pressed once the one before it has brought up the next item.
if (!window.pnlmKeys) {
  window.pnlmKeys = true;
  const BOUNCE_MS = 50; // a worn key can strike twice in this time, and no finger can
  const DRAWN_MS = 100, UNANSWERED_MS = 3000, GIVE_UP_MS = 20000;
  const ARROWS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };
  const app = document.querySelector('[data-testid="stApp"]');
  const waiting = []; // key events, the oldest first
  let pressed = null; // the control whose effect is not on screen yet
  let last = {};

  const options = () => JSON.parse(document.querySelector("[data-keys]")?.dataset.keys ?? "null");
  const boxFor = (key) => document.querySelector(`.st-key-${options().boxes[key.toUpperCase()]} :is(input, textarea)`);
  const isOurBox = (element) => Object.keys(options().boxes).some((key) => boxFor(key) === element);
  const keyOf = (button) => button?.querySelector("kbd")?.textContent.toUpperCase();
  const buttonFor = (key) =>
    [...document.querySelectorAll("button:enabled")].find((button) => keyOf(button) === (ARROWS[key] ?? key.toUpperCase()));
  const isIdle = () => app.dataset.testScriptState === "notRunning";
  const drop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };

  function awaitEffect(control) {
    pressed = { control, at: performance.now(), changedAt: performance.now(), ran: false };
  }
  new MutationObserver(() => {
    if (pressed) Object.assign(pressed, { changedAt: performance.now(), ran: pressed.ran || !isIdle() });
  }).observe(app, { attributeFilter: ["data-test-script-state"] });

  // A control goes with its item. If the item stays, the end of the page's run has to tell.
  function goOn() {
    const now = performance.now();
    if (!options() || app.dataset.testConnectionState !== "CONNECTED" || now - pressed?.at > GIVE_UP_MS)
      (waiting.length = 0), (pressed = null);
    if (pressed && isIdle() && (!pressed.control.isConnected || now - pressed.changedAt > (pressed.ran ? DRAWN_MS : UNANSWERED_MS)))
      pressed = null;
    if (!pressed && waiting.length) (isOurBox(document.activeElement) ? type : press)(waiting.shift());
  }
  setInterval(() => (pressed || waiting.length) && goOn(), 10);

  function press({ key, timeStamp, repeat }) {
    const button = buttonFor(key), isEcho = repeat || (key === last.key && timeStamp - last.timeStamp < BOUNCE_MS);
    if (boxFor(key)) return boxFor(key).focus();
    if (!button || (isEcho && !ARROWS[key])) return;
    last = { key, timeStamp };
    button.click(); // found by the character, since Streamlit goes by the key's place and so misses the numeric pad
  }

  function type({ key }) {
    const box = document.activeElement, isList = box.role === "combobox";
    if (key.length === 1) return document.execCommand("insertText", false, key);
    if (key === "Backspace") return document.execCommand("delete");
    if (isList) box.dispatchEvent(new KeyboardEvent("keydown", { key, code: key, bubbles: true, cancelable: true }));
    if (key === "Escape" || (key === "Enter" && !isList)) box.blur();
    if (key !== "Enter" || box.closest('[data-testid="stForm"]') || !(isList || box.value.trim())) return;
    awaitEffect(box);
    if (!isList && options().after_typing) waiting.unshift({ key: options().after_typing });
  }

  addEventListener("click", (event) => {
    const control = options() && event.target.closest?.(":is(.stButton, .stFormSubmitButton) button, [data-pick]");
    if (!control) return;
    const key = keyOf(control), isAnswer = /^\w$|ENTER/.test(key ?? "");
    if (isAnswer && event.detail > 1) return drop(event); // a double click's second half would land on the next item
    if (isAnswer && event.isTrusted && pressed) return drop(event), waiting.push({ key, timeStamp: event.timeStamp });
    if (isAnswer) document.querySelector('[data-testid="stMain"]').scrollTo({ top: 0 }); // where the next text starts
    awaitEffect(control);
  }, true);

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!options() || !key || !event.isTrusted || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const isBusy = pressed || waiting.length, inBox = isOurBox(target), ends = ["Enter", "Escape"].includes(key);
    if (!inBox && target.matches("input:not([type=checkbox], [type=radio]), textarea")) return;
    const isOurs = isBusy
      ? key.length === 1 || ends || key === "Backspace" || ARROWS[key]
      : inBox ? ends : boxFor(key) || buttonFor(key);
    if (!isOurs) return;
    drop(event);
    if (!(isBusy && event.repeat)) waiting.push(event);
    goOn();
  }, true);
}
