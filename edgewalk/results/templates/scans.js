for (const picture of document.querySelectorAll(".b-scan svg")) {
  const whole = picture.getAttribute("viewBox"), [, , width, height] = whole.split(" ").map(Number);
  const pointer = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
  picture.onmousemove = (event) => {
    const { x, y } = pointer(event);
    picture.parentNode.querySelector("output").textContent = `x ${x.toFixed(1)}, y ${y.toFixed(1)}`;
  };
  picture.onclick = (event) => {
    const { x, y } = pointer(event), zoomed = picture.getAttribute("viewBox") !== whole;
    picture.setAttribute("viewBox", zoomed ? whole : `${x - width / 10} ${y - height / 10} ${width / 5} ${height / 5}`);
  };
}
