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
  })
  // A refresh replaces the HTML around a link, which would send the keyboard back to the top of the page.
  addEventListener("focusin", ({ target }) => {
    const place = target.matches?.("a.in-app") && target.closest("[data-testid=stVerticalBlock]")
    if (!place) return
    const observer = new MutationObserver(() => {
      const links = [...place.querySelectorAll("a.in-app")]
      if (target.isConnected || !links.length) return
      observer.disconnect()
      if (document.activeElement !== document.body) return
      ;(links.find((link) => link.href === target.href) ?? links[0])?.focus({ preventScroll: true })
    })
    observer.observe(place, { childList: true, subtree: true })
    addEventListener("pointerdown", () => observer.disconnect(), { once: true })
  })
}
