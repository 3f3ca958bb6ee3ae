// The lesson's file: the address names the slide, and the browser keeps the student's answers.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const slides = all(".slide");
const steps = slides.slice(0, -1);
const STORE = `pnlm-lesson-${document.body.dataset.lesson}`;

// Some browsers give a local file no storage. The answers then last as long as the page.
function ifAllowed(work) {
  try {
    return work();
  } catch {}
}

let answers = ifAllowed(() => JSON.parse(localStorage.getItem(STORE))) ?? {};
const current = () => Math.min(Math.max(parseInt(location.hash.slice(1)) || 1, 1), slides.length) - 1;
const outcome = (index) => (index in answers ? (answers[index] === Number(steps[index].dataset.answer) ? "right" : "wrong") : "open");

function mountFigures(within) {
  for (const root of all("[data-figure]:empty", within)) {
    const scene = document.getElementById(`figure-${root.dataset.figure}`);
    const page = { Plotly, address: {}, onChoice() {}, onList() {} };
    pnlmFigures[scene.dataset.script](root, JSON.parse(scene.textContent), page);
  }
}

function show() {
  const index = current();
  slides.forEach((slide, place) => (slide.hidden = place !== index));
  steps.forEach((step, place) => {
    const link = all("nav a")[place];
    const line = all(".summary li")[place];
    for (const part of [step, link, line]) part.dataset.outcome = outcome(place);
    link.ariaCurrent = place === index ? "step" : null;
    for (const part of [step, line]) part.querySelector(".given").textContent = all(".option", step)[answers[place]]?.textContent ?? "";
  });
  const right = steps.filter((_, place) => outcome(place) === "right").length;
  document.querySelector(".score").textContent = `You guessed ${right} of ${steps.length} right.`;
  if (steps[index]) mountFigures(steps[index].querySelector(index in answers ? ".after" : ".before"));
}

function keep(changed) {
  answers = changed;
  ifAllowed(() => localStorage.setItem(STORE, JSON.stringify(answers)));
  show();
}

steps.forEach((step, index) =>
  all(".option", step).forEach((option, given) => {
    option.onclick = () => {
      keep({ ...answers, [index]: given });
      step.querySelector(".reveal").focus({ preventScroll: true });
    };
  }),
);

// A picture with switches is in the file once for each set of prototypes that may be off.
function showWithout(switches, names) {
  for (const state of switches.children) state.hidden = state.dataset.off !== names.sort().join(" ");
}

for (const button of all("main .switches [data-pick]")) {
  button.onclick = (event) => {
    if (event.detail > 1) return; // a double click acts once
    const [switches, state] = [button.closest(".switches"), button.closest("[data-off]")];
    const [, way, name] = button.dataset.pick.split(" ");
    const others = state.dataset.off.split(" ").filter((other) => other && other !== name);
    showWithout(switches, way === "off" ? [...others, name] : others);
    switches.querySelector(`:scope > :not([hidden]) [data-pick="${button.dataset.then}"]`).focus({ preventScroll: true });
  };
}
document.querySelector(".restart").onclick = () => {
  keep({});
  for (const switches of all("main .switches")) showWithout(switches, []);
};
document.querySelector(".print").onclick = () => print();
onhashchange = () => {
  show();
  scrollTo(0, 0);
  slides[current()].querySelector("h2").focus({ preventScroll: true });
};
onkeydown = (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const taken = event.defaultPrevented || event.altKey || event.metaKey || event.target.closest(".pn-figure");
  if (by && !taken && slides[current() + by]) location.hash = current() + by + 1;
};
show();

// A browser won't wait for figures once it has begun to print, so the worksheet's are drawn now, out of sight.
mountFigures(document.querySelector(".paper"));
