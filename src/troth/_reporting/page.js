// Only the search needs a script. The verdict filters are CSS.
const search = document.getElementById("search");
const promises = [...document.querySelectorAll(".promise")];
const words = new Map(promises.map((each) => {
  const parts = [each.closest(".topic").firstElementChild, ...each.querySelectorAll(":scope > summary, .contrast, .exchanges summary")];
  return [each, parts.map((part) => part.textContent).join(" ").toLowerCase()];
}));

function filter() {
  const wanted = search.value.toLowerCase().split(/\s+/);
  for (const [promise, text] of words) {
    promise.classList.toggle("unmatched", !wanted.every((word) => text.includes(word)));
  }
  for (const group of document.querySelectorAll(".api, .topic")) {
    group.classList.remove("unmatched");
  }
  const shown = promises.filter((each) => each.offsetParent);
  for (const group of document.querySelectorAll(".api, .topic")) {
    group.classList.toggle("unmatched", !shown.some((each) => group.contains(each)));
  }
  document.getElementById("nothing").hidden = shown.length > 0;
}

// A link must lead somewhere, whatever is filtered out.
function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (!target) return;
  search.value = "";
  document.querySelector("[value=all]").checked = true;
  filter();
  target.open = true;
}

search.hidden = false;
document.getElementById("filters").addEventListener("input", filter);
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => reveal(link.hash));
}
reveal(location.hash);
