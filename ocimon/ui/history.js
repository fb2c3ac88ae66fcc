// Streamlit changes page in two steps: the new query on the old path, and then the new path.
// Back would stop between them, on a view that nobody chose, so the second step replaces the first.
() => {
  if (history.joinsSteps) return
  history.joinsSteps = true
  const push = history.pushState.bind(history)
  let halfway = false
  for (const action of ["pointerdown", "keydown", "click", "popstate"]) {
    addEventListener(action, () => (halfway = false), true)
  }
  history.pushState = (state, title, address) => {
    const samePage = new URL(address, location).pathname === location.pathname
    if (halfway && !samePage) history.replaceState(state, title, address)
    else push(state, title, address)
    halfway = samePage
  }
}
