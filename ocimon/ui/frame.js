// The chat is folded and widened here, with no rerun, so a half-typed question and an answer in progress stay.
skipLabel => {
  const root = document.documentElement
  const skip = document.getElementById("skip-to-chat") ?? document.createElement("button")
  skip.textContent = skipLabel
  if (skip.isConnected) return
  skip.id = "skip-to-chat"
  skip.dataset.chatTo = "open"
  document.body.prepend(skip)

  // A browser may deny storage, and the chat then starts at its usual width.
  const storage = use => {
    try {
      return use(localStorage)
    } catch {}
  }
  const resize = size => {
    root.dataset.chat = size
    storage(kept => kept.setItem("ocimon-chat", size))
  }
  root.dataset.chat = storage(kept => kept.getItem("ocimon-chat")) ?? "open"
  const unfold = () => root.dataset.chat === "closed" && resize("open")
  const ask = () => {
    unfold()
    const input = document.querySelector(".st-key-chat textarea")
    input?.focus()
    input?.scrollIntoView({ block: "nearest" })
  }
  const focusOn = size => document.querySelector(`.stApp [data-chat-to="${size}"]`)?.focus()
  const actions = {
    open: ask,
    closed: () => (resize("closed"), focusOn("open")),
    wide: () => (resize("wide"), focusOn("narrow")),
    narrow: () => (resize("open"), focusOn("wide")),
  }

  addEventListener("click", event => {
    const within = selector => event.target.closest?.(selector)
    actions[within("[data-chat-to]")?.dataset.chatTo]?.()
    if (within('[class*="-explain"] button')) unfold()
    // On a phone the page is above the chat.
    if (within('[class*="-on-dashboard"] button')) document.querySelector(".stMain").scrollTo(0, 0)
    // There the sidebar covers the page that it leads to.
    if (innerWidth <= 640 && within(':is(.stSidebar, [data-testid="stPopoverBody"]) .stPageLink a')) {
      document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click()
    }
    const isOnRow = !within("a, time") && getSelection().isCollapsed
    if (isOnRow) within(".rows tbody tr")?.querySelector("a.opens")?.click()
  })
  addEventListener("keydown", event => {
    const isTyping = event.target.closest?.("input:not([type=checkbox]), textarea, [contenteditable]")
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || event.altKey) return
    event.preventDefault()
    ask()
  })
}
