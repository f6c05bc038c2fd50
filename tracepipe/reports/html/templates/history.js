enableFilter([[...document.querySelectorAll(".series")]], (series) => series.querySelector("h3").textContent);

// Names the run under the pointer.
document.addEventListener("pointermove", (event) => {
  const plot = event.target.closest(".plot svg");
  if (!plot) return;
  const { left, width } = plot.getBoundingClientRect();
  const position = Math.floor(((event.clientX - left) / width) * runs.length);
  plot.parentElement.dataset.run = runs[Math.min(position, runs.length - 1)];
});
