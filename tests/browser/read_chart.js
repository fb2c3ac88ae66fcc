// Reads Vega's scene graph, and turns each item's place or colour back into the [time, value] that it shows.
(element, [type, field]) => {
  // Streamlit keeps the view in a React ref, in a component above the chart's element.
  const viewAbove = (fiber) => {
    for (let hook = fiber.memoizedState; hook; hook = hook.next) {
      if (hook.memoizedState?.current?.scenegraph) return hook.memoizedState.current;
    }
    return fiber.return && viewAbove(fiber.return);
  };
  // An element that a rerun has just replaced has no fiber.
  const fiber = element[Object.keys(element).find((key) => key.startsWith("__reactFiber"))];
  const view = fiber && viewAbove(fiber);
  if (!view) return [];

  const itemsIn = (mark) => {
    if (mark.marktype === "group") return mark.items.flatMap((group) => group.items.flatMap(itemsIn));
    return mark.marktype === type && mark.role === "mark" ? mark.items : [];
  };
  const [x, y] = [view.scale("x"), view.scale("y")];
  const shows = (item, value) => value != null && item.defined !== false && (
    type === "rect" ? item.fill === view.scale("color")(value) : Math.abs(y(value) - item.y) < 0.01
  );
  return itemsIn(view.scenegraph().root)
    .filter((item) => !item.strokeDash && shows(item, item.datum[field])) // A dashed line is last week.
    .map((item) => [+x.invert(type === "rect" ? item.x2 : item.x), item.datum[field]]);
}
