// This watches over the wall. Only the browser can tell that the server is down or frozen, or the network cut.
(words) => {
  const running = window.wallWords
  window.wallWords = words
  if (running) return

  const LOST_AFTER = 20_000, PROBE_EVERY = 5000
  // Streamlit has this many probes' time to reconnect to a server that answers, before the page is loaded anew.
  const PROBES_BEFORE_RELOAD = 6
  const banner = Object.assign(document.createElement("div"), { className: "wall-warning lost", role: "alert" })
  const [title, text] = ["b", "span"].map((tag) => banner.appendChild(document.createElement(tag)))
  let beat, heardAt = Date.now(), dataAt = null, probedAt = 0, answers = 0, refused = false

  const isWall = () =>
    [...new URLSearchParams(location.search)].some(([key, value]) => /^wall$/i.test(key) && value.trim() === "1")

  // A reload while the server is away would end on the browser's error page, where no script runs.
  async function probe() {
    probedAt = Date.now()
    try {
      const options = { cache: "no-store", redirect: "manual", signal: AbortSignal.timeout(PROBE_EVERY - 1000) }
      const reply = await fetch(location.href, options)
      // A sign-in proxy turns away a visitor whose time is up.
      refused = reply.type === "opaqueredirect" || [401, 403].includes(reply.status)
      answers = reply.ok && (await reply.text()).includes('id="root"') ? answers + 1 : 0
    } catch {
      ;[answers, refused] = [0, false]
    }
    if (answers >= PROBES_BEFORE_RELOAD && Date.now() - heardAt > LOST_AFTER) {
      answers = 0
      location.reload()
    }
  }

  function warn(heading, detail) {
    if (title.textContent !== heading) title.textContent = heading
    if (text.textContent !== detail) text.textContent = detail
    banner.style.cursor = refused ? "pointer" : ""
    if (!banner.isConnected) document.body.append(banner)
  }

  function check() {
    const now = Date.now(), pulse = document.getElementById("pulse")?.dataset, words = window.wallWords
    if (pulse && pulse.beat !== beat) {
      ;[beat, heardAt, answers, refused] = [pulse.beat, now, 0, false]
      dataAt = pulse.age ? now - 1000 * pulse.age : null
    }
    if (!isWall()) heardAt = now
    if (now - heardAt <= LOST_AFTER) return banner.remove()
    const minutes = Math.max(1, Math.round((now - dataAt) / 60_000))
    const [unit, count] = minutes >= 120 ? ["hours", Math.floor(minutes / 60)] : ["minutes", minutes]
    if (refused) warn(words.signedOut, words.signIn)
    else warn(words.lost, dataAt ? words[unit].replace(`{${unit}}`, count) : words.waiting)
    // A hidden tab's timers are slowed, so it misses pulses that it never asked for.
    if (!document.hidden && now - probedAt >= PROBE_EVERY) probe()
  }

  // The wall is laid out for 1920 x 1080, and scaled to any other screen.
  function fit() {
    const scale = Math.min(innerWidth / 1920, innerHeight / 1080), style = document.documentElement.style
    style.setProperty("--wall-scale", scale)
  }

  banner.addEventListener("click", () => refused && location.reload())
  addEventListener("resize", fit)
  fit()
  setInterval(check, 1000)
}
