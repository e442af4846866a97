/**
 * A double click is one click. After the first, another item's button often lies under the pointer,
 * so no single button can guard against the second. One that is meant to be pressed again and
 * again has `data-repeats`.
 */
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target as Element).closest("button:not([data-repeats])"))
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);
