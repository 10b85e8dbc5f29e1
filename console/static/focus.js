// When the focused control goes, the focus moves to its successor, or else to what held it, not to the page's top.

let focused, around = [];

addEventListener("focusin", ({ target }) => {
  focused = target;
  around = [];
  for (let each = target.parentElement; each && each !== document.body; each = each.parentElement) around.push(each);
});

const usable = (element) => element.checkVisibility() && !element.matches(":disabled");

function restore() {
  if (!focused || usable(focused) || ![focused, document.body].includes(document.activeElement)) return;
  const { key } = focused.dataset;
  const successor = key && [...document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)].find(usable);
  const holder = around.find((each) => usable(each) && each.offsetHeight) ?? document.querySelector("main");
  if (!successor && !holder.hasAttribute("tabindex")) holder.tabIndex = -1;
  (successor || holder).focus({ preventScroll: true });
}

new MutationObserver(restore).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled"] });
