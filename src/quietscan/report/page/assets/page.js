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
