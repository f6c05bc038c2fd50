// Makes an element. Strings among the children become text nodes, so a user's text is never read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function link(anchor, text) {
  return Object.assign(element("a", "", text), { href: `#${anchor}` });
}

// Sets custom CSS properties to percentages, from which the style sheet draws boxes and bars.
function withPercentages(target, percentages) {
  for (const [name, value] of Object.entries(percentages)) target.style.setProperty(`--${name}`, `${value}%`);
  return target;
}

// Passing a very long list as the arguments of one call would overflow the stack.
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}
