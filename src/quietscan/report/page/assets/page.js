for (const figure of document.querySelectorAll(".compare")) {
  const range = figure.querySelector("input");
  const stage = figure.querySelector(".stage");
  const split = () => figure.style.setProperty("--split", `${range.value}%`);
  const follow = (event) => {
    const box = stage.getBoundingClientRect();
    range.value = (100 * (event.clientX - box.left)) / box.width;
    split();
  };
  range.addEventListener("input", split);
  stage.addEventListener("pointerdown", (event) => {
    stage.setPointerCapture(event.pointerId);
    follow(event);
  });
  stage.addEventListener("pointermove", (event) => {
    if (stage.hasPointerCapture(event.pointerId)) follow(event);
  });
  figure.querySelectorAll("select").forEach((select, side) => {
    select.addEventListener("change", () => {
      Object.assign(stage.children[side], { src: select.value, alt: select.selectedOptions[0].text });
    });
  });
}


// For browsers that do not open a fold by themselves, or by the style sheet.
const reveal = () => {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (!target) return;
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
  target.scrollIntoView();
};
addEventListener("hashchange", reveal);
reveal();

document.querySelector(".filter").addEventListener("change", (event) => {
  for (const fold of document.querySelectorAll(".others")) fold.open = Boolean(event.target.value);
  const first = document.querySelector(".chapter");
  if (first.getBoundingClientRect().top < 0) first.scrollIntoView();
});

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const fold of closed) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of closed) fold.open = false;
});
