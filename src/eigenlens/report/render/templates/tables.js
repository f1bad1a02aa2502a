// Sets the class "wide" on each overflowing table, and "more" while it can scroll further to the right.
function watchTables() {
  for (const scroller of document.querySelectorAll(".scroller")) {
    const panel = scroller.firstElementChild;
    const updateClasses = () => {
      const overflowWidth = panel.scrollWidth - panel.clientWidth;
      scroller.classList.toggle("wide", overflowWidth > 1);
      scroller.classList.toggle("more", overflowWidth - panel.scrollLeft > 1);
    };
    new ResizeObserver(() => requestAnimationFrame(updateClasses)).observe(panel);
    panel.addEventListener("scroll", updateClasses, { passive: true });
  }
}
