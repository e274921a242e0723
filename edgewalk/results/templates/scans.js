const ZOOM = 5;

for (const picture of document.querySelectorAll(".b-scan svg")) {
  const whole = picture.getAttribute("viewBox"), [left, top, width, height] = whole.split(" ").map(Number);
  const readout = picture.closest(".b-scan").querySelector("output");
  const tips = [...picture.querySelectorAll(".tip")].map((tip) => ({ x: tip.cx.baseVal.value, y: tip.cy.baseVal.value }));
  const stops = tips.length ? tips : [{ x: left + width / 2, y: top + height / 2 }]; // that the keyboard zooms to, in turn
  let stop = -1;

  const pointer = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
  const zoomTo = (point) => {
    const [across, down] = [width / ZOOM, height / ZOOM];
    picture.setAttribute("viewBox", point ? `${point.x - across / 2} ${point.y - down / 2} ${across} ${down}` : whole);
    picture.classList.toggle("zoomed", Boolean(point));
  };
  picture.onmousemove = (event) => {
    const { x, y } = pointer(event);
    readout.textContent = `x ${x.toFixed(1)}, y ${y.toFixed(1)}`;
  };
  picture.onclick = (event) => zoomTo(picture.getAttribute("viewBox") === whole ? pointer(event) : null);
  picture.tabIndex = 0;
  picture.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    stop = event.key === "Enter" && stop + 1 < stops.length ? stop + 1 : -1;
    zoomTo(stops[stop]);
  };
}
