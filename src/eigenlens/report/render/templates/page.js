// The report's table of contents, and the buttons that save a figure.
{
  const PRINT_DPI = 300;
  const SCREEN_DPI = 96;

  watchTables();

  const contents = document.querySelector("nav details");
  const sidebarQuery = matchMedia("(min-width: 1200px)");
  const resetContents = () => (contents.open = sidebarQuery.matches);
  resetContents();
  sidebarQuery.addEventListener("change", resetContents);
  for (const link of contents.querySelectorAll("a")) link.addEventListener("click", resetContents);

  async function convertToPng(svgUrl) {
    // Use a new image, since the one on the page may be scaled down.
    const image = Object.assign(new Image(), { src: svgUrl });
    await image.decode();
    const [width, height] = [image.width, image.height].map((side) => Math.round((side * PRINT_DPI) / SCREEN_DPI));
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    canvas.getContext("2d").drawImage(image, 0, 0, width, height);
    return canvas.toDataURL("image/png");
  }

  for (const button of document.querySelectorAll(".save button")) {
    button.addEventListener("click", async () => {
      const { src, alt } = button.closest("figure").querySelector("img");
      const { format } = button.dataset;
      const href = format === "png" ? await convertToPng(src) : src;
      Object.assign(document.createElement("a"), { href, download: `${alt}.${format}` }).click();
    });
  }
}
