const filter = document.getElementById("filter");
filter.hidden = false;
filter.addEventListener("input", () => {
  const wanted = filter.value.toLowerCase();
  for (const section of document.querySelectorAll(".series")) {
    section.hidden = !section.firstChild.textContent.toLowerCase().includes(wanted);
  }
});

// Names the run under the pointer.
document.addEventListener("pointermove", (event) => {
  const plot = event.target.closest(".plot svg");
  if (!plot) return;
  const { left, width } = plot.getBoundingClientRect();
  const position = Math.floor(((event.clientX - left) / width) * runs.length);
  plot.parentElement.dataset.run = runs[Math.min(position, runs.length - 1)];
});
