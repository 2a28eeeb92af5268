// On every screen, a click acts once, and on what the screen shows.

if (!window.coherenceClicks) {
  window.coherenceClicks = true;
  const app = document.querySelector("[data-testid=stApp]");
  const running = () => app.dataset.testScriptState === "running";
  const controlOf = (event) => event.composedPath().find((node) => node.matches?.("button, [data-testid=stCheckbox]"));
  const stop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
    // Some of Streamlit's controls click themselves when a press ends without a click.
    event.target.dispatchEvent(new PointerEvent("pointercancel", { bubbles: true }));
  };

  // Streamlit adds a step to the browser's history for each parameter of the address that changes.
  // One click or key is one step, so that Back undoes it whole.
  let acted = false;
  for (const name of ["pointerdown", "keydown", "click", "change"]) addEventListener(name, () => (acted = true), true);
  history.pushState = (...entry) => {
    History.prototype[acted ? "pushState" : "replaceState"].apply(history, entry);
    acted = false;
  };

  // The second half of a double click would repeat the action, undo it, or fall on whatever has
  // taken the control's place. So would a second press while the first is being worked on. Only
  // steps are meant to be repeated.
  let pressed = null;
  const repeats = (control) =>
    /^\W*(Previous|Next)(?! )/.test(control.textContent) || control.closest("[data-testid=stNumberInput], .modebar");

  // A field sends its text only as it loses the focus, and a download's file is made by the last
  // run of the screen. So a download waits for the run that the text starts.
  const RUN_STARTS_WITHIN_MS = 5000;
  let [typed, sentAt, held] = [false, -Infinity, null];
  const isBehind = () => running() || sentAt + RUN_STARTS_WITHIN_MS > performance.now();

  function release() {
    if (!held || isBehind()) return;
    const button = document.querySelector(held);
    held = null;
    button?.click();
  }

  function sent(changed) {
    if (!changed) return;
    [typed, pressed, sentAt] = [false, null, performance.now()];
    setTimeout(release, RUN_STARTS_WITHIN_MS + 1);
  }

  new MutationObserver(() => {
    if (running()) return void (sentAt = -Infinity);
    pressed = null;
    // The button hears of its new file just after the run has ended.
    setTimeout(release, 50);
  }).observe(app, { attributeFilter: ["data-test-script-state"] });

  const FIELDS = "[data-testid=stTextInput], [data-testid=stTextArea], [data-testid=stNumberInput]";
  const isField = (node) => node.closest?.(FIELDS) && !node.closest("[data-testid=stForm]");
  addEventListener("input", (event) => (typed ||= Boolean(isField(event.target))), true);
  addEventListener("focusout", () => sent(typed), true);
  addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    if (event.repeat && controlOf(event)) stop(event);
    else if (event.target.matches("input") || event.ctrlKey || event.metaKey) sent(typed);
  }, true);

  addEventListener("click", (event) => {
    if (event.target.closest?.("[role=option], .stCheckbox label")) sent(true);
    const control = controlOf(event);
    if (!control) return;
    const again = event.detail > 1 || (control === pressed && running());
    if (again && !repeats(control)) return stop(event);
    pressed = control.closest(".stButton, .stFormSubmitButton") && control;
    const place = control.closest("[class*=st-key-download-]");
    if (!place || !isBehind()) return;
    stop(event);
    // The run may draw the button anew, so it is found again by its key.
    const key = [...place.classList].find((name) => name.startsWith("st-key-"));
    held = `.${CSS.escape(key)} button`;
  }, true);
}
