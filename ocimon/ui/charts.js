// Vega draws each chart alone. This adds what they share: one crosshair with every chart's values, the line
// that is brought forward, and the dragged range. It listens on the document, so it outlives every refresh.
// What belongs in the URL leaves as a "chart-action" event, which widgets/pointing.py hands to the server.
() => {
  if (document.querySelector(".chart-overlay")) return
  const CHART = "[class*='st-key-time-chart-']"
  const DRAG_PIXELS = 6, MOUSE_REACH = 12, FINGER_REACH = 16, PAGE_STEP = 10, REVEAL_MS = 10000

  const make = (parent, tag, className, text = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }))
  const overlay = make(document.body, "div", "chart-overlay")
  overlay.ariaHidden = true
  const fading = make(document.head, "style", "")

  let cursor = null // { name, time, from, by }: `from` is where a range being chosen began.
  let hovered = null // { name, colour }
  let press = null // { name, x }
  const isolated = new Map() // A line that the server does not isolate is kept here, by its chart.

  // A rerun may replace a chart's element, but its key stays.
  const nameOf = (chart) => [...chart.classList].find((name) => name.startsWith("st-key-time-chart-"))
  const named = (name) => document.getElementsByClassName(name)[0]
  const parsed = new WeakMap()
  const dataOf = (chart) => {
    const holder = chart?.querySelector("[data-readout]")
    if (holder && !parsed.has(holder)) parsed.set(holder, JSON.parse(holder.dataset.readout))
    return parsed.get(holder)
  }
  const plotOf = (chart) => chart?.querySelector("svg.marks .role-frame .background")?.getBoundingClientRect()
  const isDrawn = (chart) => dataOf(chart) && plotOf(chart)?.width
  // An answer's charts are of another time than the page's, so each has its own crosshair.
  const beside = (chart) => {
    const home = (one) => one.closest("[data-testid=stChatMessage]")
    return [...document.querySelectorAll(CHART)].filter((one) => home(one) === home(chart) && isDrawn(one))
  }
  const clamp = (value, low, high) => Math.min(high, Math.max(low, value))
  const timeAt = (chart, x) => {
    const { start, end } = dataOf(chart), plot = plotOf(chart)
    return start + (end - start) * clamp((x - plot.left) / plot.width, 0, 1)
  }
  const nearest = (times, time) =>
    times.reduce((best, one, at) => (Math.abs(one - time) < Math.abs(times[best] - time) ? at : best), 0)

  const lineAt = (chart, x, y, reach) => {
    const plot = plotOf(chart), alone = isolatedIn(chart)
    const colours = dataOf(chart).lines.filter((line) => line.kind === "line").map((line) => line.colour)
    let found = null
    for (const path of chart.querySelectorAll(".role-mark.mark-line path:not([stroke-dasharray])")) {
      const colour = path.getAttribute("stroke")
      if (!colours.includes(colour) || (alone && alone !== colour)) continue
      let last = null
      for (const [, command, ...place] of (path.getAttribute("d") ?? "").matchAll(/([ML])([^,]+),([^MLZ]+)/g)) {
        const point = [plot.left + +place[0], plot.top + +place[1]]
        const away = distance([x, y], command === "L" ? last : point, point)
        if (away < reach) [found, reach] = [colour, away]
        last = point
      }
    }
    return found
  }
  const distance = ([x, y], [x1, y1], [x2, y2]) => {
    const dx = x2 - x1, dy = y2 - y1
    const along = clamp(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy || 1), 0, 1)
    return Math.hypot(x - x1 - along * dx, y - y1 - along * dy)
  }
  const isolatedIn = (chart) => {
    const data = dataOf(chart), label = isolated.get(nameOf(chart))
    // An answer's line is isolated only for as long as it is "this".
    const isThis = (line) => !line.id || line.id === new URLSearchParams(location.search).get("line")
    const isAlone = (line) => line.isolated || (line.label === label && isThis(line))
    return data?.lines.find((line) => line.kind === "line" && isAlone(line))?.colour
  }

  const act = (chart, action) =>
    dispatchEvent(new CustomEvent("chart-action", { detail: { ...action, metric: dataOf(chart).metric } }))
  const choose = (chart, colour) => {
    const data = dataOf(chart), line = data.lines.find((one) => one.kind === "line" && one.colour === colour)
    if (!line) return
    if (line.changes) return act(chart, { changes: line.changes })
    const name = nameOf(chart), isUndone = isolatedIn(chart) === colour
    isUndone ? isolated.delete(name) : isolated.set(name, line.label)
    if (line.id) act(chart, { changes: { line: isUndone ? null : line.id } })
  }
  // What a range offers is drawn below the charts a moment later, and often below the fold.
  let revealUntil = 0
  const reveal = () => {
    const row = performance.now() < revealUntil && document.querySelector(".st-key-range-actions:has(button)")
    if (!row) return
    revealUntil = 0
    // A row that is just in sight would not be scrolled to, whatever its margin.
    const { bottom } = row.getBoundingClientRect(), margin = parseFloat(getComputedStyle(row).scrollMarginBottom)
    if (bottom + margin > innerHeight) row.scrollIntoView({ block: "end" })
  }
  const chooseRange = (chart) => {
    if (cursor?.from != null && cursor.from !== cursor.time && dataOf(chart).ranged) {
      act(chart, { range: [cursor.from, cursor.time] })
      revealUntil = performance.now() + REVEAL_MS
      reveal()
    }
    cursor = cursor?.by === "key" ? { ...cursor, from: null } : null
  }

  // Lines are faded by a style sheet, which also holds for those that Vega draws anew.
  const paintLines = () => {
    const source = hovered && named(hovered.name), together = source ? beside(source) : []
    const label = dataOf(source)?.lines.find((line) => line.colour === hovered.colour)?.label
    let rules = ""
    for (const chart of document.querySelectorAll(CHART)) {
      const lines = dataOf(chart)?.lines.filter((line) => line.kind === "line") ?? [], alone = isolatedIn(chart)
      const forward = together.includes(chart) && lines.find((line) => line.label === label)?.colour
      const within = `.${nameOf(chart)}`
      for (const { colour } of lines.length > 1 ? lines : []) {
        const paths = `${within} :is(.mark-line [stroke="${colour}"], .mark-symbol.role-mark [fill="${colour}"])`
        if (colour === forward || colour === alone) {
          rules += `${within} .mark-line [stroke="${colour}"][opacity] { opacity: 0.6 }`
        } else if (forward || alone) {
          rules += `${paths} { opacity: ${alone ? 0 : 0.12} } ${within} [data-colour="${colour}"] { opacity: 0.45 }`
        }
      }
      for (const key of chart.querySelectorAll("button[data-colour]")) key.ariaPressed = key.dataset.colour === alone
    }
    if (fading.textContent !== rules) fading.textContent = rules
  }

  const paintCursor = () => {
    overlay.replaceChildren()
    const source = cursor && named(cursor.name)
    if (!isDrawn(source)) return
    const theme = getComputedStyle(document.querySelector(".stApp"))
    overlay.style.cssText = `color: ${theme.color}; --paper: ${theme.backgroundColor}; font-family: ${theme.fontFamily}`
    const { times } = dataOf(source), snapped = times[nearest(times, cursor.time)] ?? cursor.time
    for (const chart of beside(source)) {
      const data = dataOf(chart), plot = plotOf(chart)
      const time = cursor.from == null ? snapped : cursor.time
      const xOf = (moment) => plot.left + plot.width * clamp((moment - data.start) / (data.end - data.start), 0, 1)
      const x = xOf(time), isInSight = chart.contains(document.elementFromPoint(x, plot.top + plot.height / 2))
      if (time < data.start || time > data.end || !(isInSight || chart === source)) continue
      const other = xOf(cursor.from ?? time)
      make(overlay, "div", "chart-crosshair").style.cssText =
        `left: ${Math.min(x, other)}px; width: ${Math.abs(x - other)}px; top: ${plot.top}px; height: ${plot.height}px`
      if (!data.times.length) continue
      const box = readout(chart, nearest(data.times, time), chart === source)
      const left = x + 12 + box.offsetWidth > plot.right ? x - 12 - box.offsetWidth : x + 12
      box.style.cssText = `left: ${clamp(left, 4, innerWidth - box.offsetWidth - 4)}px; top: ${plot.top}px`
      if (chart === source && cursor.by === "key") {
        Object.assign(chart.querySelector("[role=slider]"), {
          ariaValueNow: Math.round((100 * (x - plot.left)) / plot.width),
          ariaValueText: [...box.querySelectorAll("b, span")].map((part) => part.textContent).join(", "),
        })
      }
    }
  }
  const readout = (chart, at, isSource) => {
    const data = dataOf(chart), box = make(overlay, "div", "chart-readout"), alone = isolatedIn(chart)
    const from = cursor.from == null ? at : nearest(data.times, cursor.from)
    const ends = new Set([Math.min(from, at), Math.max(from, at)])
    make(box, "b", "", [...ends].map((end) => data.clock[end]).join(" – "))
    if (cursor.from != null) return box
    const row = (kind, colour, label, value = "") => {
      const line = make(box, "div", kind === "line" && colour === hovered?.colour ? "forward" : "")
      make(line, "i", kind).style.color = colour
      make(line, "span", "", label)
      make(line, "span", "", value)
    }
    for (const { kind, colour, label, values } of data.lines) {
      if (values[at] && !(alone && kind === "line" && colour !== alone)) row(kind, colour, label, values[at])
    }
    for (const { kind, colour, label, first, last } of data.marks) {
      if (first <= at && at <= last) row(kind, colour, label)
    }
    if (isSource && cursor.by === "key") make(box, "small", "", data.keys)
    return box
  }
  let frame = null
  const paint = () => {
    frame ??= requestAnimationFrame(() => {
      frame = null
      paintLines()
      paintCursor()
    })
  }

  const chartUnder = ({ target }) => {
    const chart = target.closest?.("svg.marks")?.closest(CHART)
    return isDrawn(chart) ? chart : null
  }
  const hover = (key) => (hovered = key ? { name: nameOf(key.closest(CHART)), colour: key.dataset.colour } : null)
  const keyUnder = ({ target }) => target.closest?.("button[data-colour]")
  const on = (type, handle) => addEventListener(type, (event) => (handle(event), paint()), true)

  on("pointerdown", (event) => {
    const chart = chartUnder(event)
    press = chart && !event.button && event.isPrimary ? { name: nameOf(chart), x: event.clientX } : null
    if (!chart) cursor = hovered = null
  })
  on("pointermove", (event) => {
    const chart = press ? named(press.name) : chartUnder(event), x = event.clientX, by = event.pointerType
    if (by === "touch" && !press) return
    if (!isDrawn(chart)) {
      if (cursor?.by !== "key") cursor = null
      return hover(keyUnder(event))
    }
    press &&= { ...press, dragged: press.dragged || Math.abs(x - press.x) > DRAG_PIXELS }
    if (by === "touch" && !press.dragged) return
    const from = press?.dragged && dataOf(chart).ranged ? timeAt(chart, press.x) : null
    const colour = !press?.dragged && lineAt(chart, x, event.clientY, MOUSE_REACH)
    cursor = { name: nameOf(chart), time: timeAt(chart, x), from, by }
    hovered = colour ? { name: cursor.name, colour } : null
    chart.querySelector("svg.marks").style.cursor = colour ? "pointer" : ""
  })
  on("pointerup", (event) => {
    const pressed = press, chart = press && named(press.name), { clientX: x, clientY: y, pointerType: by } = event
    press = null
    if (!isDrawn(chart)) return
    if (pressed.dragged) return dataOf(chart).ranged && chooseRange(chart)
    // A tap only shows values, since a finger cannot hover. The legend isolates.
    const colour = lineAt(chart, x, y, by === "touch" ? FINGER_REACH : MOUSE_REACH)
    cursor = { name: pressed.name, time: timeAt(chart, x), from: null, by }
    if (by === "touch") hovered = colour ? { name: pressed.name, colour } : null
    else choose(chart, colour)
  })
  // The browser cancels a touch once it takes it for scrolling.
  on("pointercancel", () => (press = cursor = hovered = null))
  on("pointerout", (event) => {
    if (!event.relatedTarget && event.pointerType !== "touch" && !press) cursor = hovered = null
  })
  on("scroll", () => {
    if (cursor?.by === "mouse" && !press) cursor = null
  })
  on("resize", () => {})
  on("click", (event) => {
    const key = keyUnder(event)
    if (!key) return
    hovered = null
    choose(key.closest(CHART), key.dataset.colour)
  })

  let focused = null // { name, selector }: a new legend replaces the element that had the focus.
  on("focusin", (event) => {
    const { target } = event, chart = target.closest?.(CHART), key = keyUnder(event)
    const selector = key ? `[data-colour="${key.dataset.colour}"]` : "[role=slider]"
    const isBack = focused?.target.isConnected === false
    focused = chart && { name: nameOf(chart), selector, target }
    if (isBack || !target.matches?.(":focus-visible")) return
    hover(key)
    const isSlider = isDrawn(chart) && target.role === "slider"
    cursor = isSlider ? { name: nameOf(chart), time: dataOf(chart).end, from: null, by: "key" } : null
  })
  on("pointerdown", () => (focused = null))
  on("keydown", (event) => {
    const chart = event.target.role === "slider" && event.target.closest(CHART)
    if (event.key === "Escape") cursor = hovered = press = null
    if (!chart || !isDrawn(chart) || event.altKey || event.ctrlKey || event.metaKey) return
    if (event.key === "Enter") return chooseRange(chart)
    const { times, end } = dataOf(chart)
    const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -PAGE_STEP, PageDown: PAGE_STEP, Home: -Infinity, End: Infinity }
    if (!(event.key in steps && times.length)) return
    event.preventDefault()
    const at = nearest(times, cursor?.time ?? end)
    const from = event.shiftKey && dataOf(chart).ranged ? (cursor?.from ?? times[at]) : null
    cursor = { name: nameOf(chart), time: times[clamp(at + steps[event.key], 0, times.length - 1)], from, by: "key" }
  })
  new MutationObserver(() => {
    if (focused?.target.isConnected === false && document.activeElement === document.body) {
      named(focused.name)?.querySelector(focused.selector)?.focus({ preventScroll: true })
    }
    reveal()
    paint()
  }).observe(document.getElementById("root"), { childList: true, subtree: true })

  // On the heat map, the first tap on a cell shows its value, and the second opens it.
  let tapped = null, isTouch = false
  addEventListener("pointerdown", (event) => (isTouch = event.pointerType === "touch"), true)
  addEventListener("click", (event) => {
    const cell = isTouch && event.target.closest?.(".st-key-heat .mark-rect path")
    const place = cell && cell.getAttribute("d"), isFirst = cell && place !== tapped
    tapped = place
    if (!isFirst) return
    event.stopPropagation()
    cell.dispatchEvent(new PointerEvent("pointermove", event))
  }, true)
}
