// This scrolls the chat to the start of a turn, or to its Stop button while it has one.
turn => {
  const box = document.querySelector(".st-key-messages")
  const until = performance.now() + 2000
  // Charts and tables arrive late, so the place is held for a moment, unless the user takes over.
  window.chatScroll?.abort()
  const holding = (window.chatScroll = new AbortController())
  for (const event of ["wheel", "pointerdown", "keydown"]) {
    box.addEventListener(event, () => holding.abort(), { signal: holding.signal, passive: true })
  }
  const hold = () => {
    if (holding.signal.aborted || performance.now() > until) return holding.abort()
    const place = box.querySelector(`.st-key-turn-${turn}`)
    if (place) {
      const frame = box.getBoundingClientRect()
      const { top, bottom } = place.getBoundingClientRect()
      const working = place.querySelector('[class*="st-key-stop-"]')
      box.scrollTop += working ? bottom - frame.bottom : top - frame.top
    }
    requestAnimationFrame(hold)
  }
  hold()
}
