// A link of the class `in-app` changes the view as Back and Forward do, so the page is not loaded anew.
() => {
  if (window.followsLinks) return
  window.followsLinks = true
  addEventListener("click", (event) => {
    const link = event.target.closest?.("a.in-app")
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return
    event.preventDefault()
    history.pushState(null, "", link.href)
    dispatchEvent(new PopStateEvent("popstate"))
    if (link.matches(".decide")) returnAfterDialog(link)
  })
  // The link is replaced while its dialog is open, so the browser could not give it the focus back.
  const returnAfterDialog = (link) => {
    const links = () => [...document.querySelectorAll("a.decide")]
    const position = links().indexOf(link)
    let hasOpened = false
    const observer = new MutationObserver(() => {
      if (document.querySelector("[role=dialog]")) hasOpened = true
      else if (hasOpened) {
        observer.disconnect()
        ;(links()[position] ?? links().at(-1))?.focus({ preventScroll: true })
      }
    })
    observer.observe(document.body, { childList: true, subtree: true })
  }
  // A refresh replaces the HTML around a link, which would send the keyboard back to the top of the page.
  addEventListener("focusin", ({ target }) => {
    const place = target.matches?.("a.in-app") && target.closest("[data-testid=stVerticalBlock]")
    if (!place) return
    // A row that was rejected goes, and the next takes its place.
    const position = [...place.querySelectorAll("a.decide")].indexOf(target)
    const observer = new MutationObserver(() => {
      const links = [...place.querySelectorAll("a.in-app")]
      if (target.isConnected || !links.length) return
      observer.disconnect()
      if (document.activeElement !== document.body) return
      const next = [...place.querySelectorAll("a.decide")].slice(0, position + 1).at(-1) ?? links[0]
      ;(links.find((link) => link.href === target.href) ?? next)?.focus({ preventScroll: true })
    })
    observer.observe(place, { childList: true, subtree: true })
    addEventListener("pointerdown", () => observer.disconnect(), { once: true })
  })
}
