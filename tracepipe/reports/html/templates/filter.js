// Shows the filter box. It hides each element of the lists whose text lacks one of the typed words.
// Returns a function that clears the box.
function enableFilter(lists, textOf) {
  const box = document.getElementById("filter-box");
  const input = box.querySelector("input");

  function apply() {
    const words = input.value.toLowerCase().split(" ").filter(Boolean);
    for (const item of lists.flat()) {
      const text = textOf(item).toLowerCase();
      item.hidden = !words.every((word) => text.includes(word));
    }
    // A very large report has room for more of one list than of another, so the longest is counted.
    const longest = lists.reduce((most, list) => (list.length > most.length ? list : most));
    const [shown, all] = [longest.filter((item) => !item.hidden), longest].map((each) => each.length.toLocaleString("en"));
    box.querySelector("output").value = words.length ? `${shown} of ${all}` : "";
  }

  box.hidden = false;
  input.addEventListener("input", apply);
  return () => {
    input.value = "";
    apply();
  };
}
