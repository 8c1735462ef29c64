
// Additions to jupyter_rfb's view, whose module this is appended to.
const registerEvents = BaseRenderView.prototype._registerEvents
BaseRenderView.prototype._registerEvents = function () {
  registerEvents.call(this)
  const { signal } = this._abortController
  followPixelRatio(this, signal)
  takeKeys(this, signal)
  // The view is made before it is in the page, and the stills come after it.
  let root
  this.viewElement.addEventListener('load', () => {
    if (!root && (root = this.viewElement.closest('.gx-viewport'))) {
      keepFocus(root, this.viewElement, signal)
      ignoreSecondClick(root, signal)
    }
    if (root) markOutput(root)
  }, { signal })
}

// A window that moves to another screen keeps its CSS size, so jupyter_rfb sees no resize.
function followPixelRatio (view, signal) {
  view.viewElement.style.setProperty('--gx-pixel', `${1 / window.devicePixelRatio}px`)
  window.matchMedia(`(resolution: ${window.devicePixelRatio}dppx)`).addEventListener('change', () => {
    followPixelRatio(view, signal)
    view._resizeObserver.unobserve(view.viewElement)
    view._resizeObserver.observe(view.viewElement)
  }, { once: true, signal })
}

const KEYS = ['+', '=', '-', '[', ']', 'Home']
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }
const RESIZE_STEP = 20

// jupyter_rfb's own key events need a click first, and do not repeat.
function takeKeys (view, signal) {
  const picture = view.viewElement
  picture.tabIndex = 0
  picture.alt = 'The scene. Arrow keys move the camera'
  picture.dataset.lmSuppressShortcuts = true // or Jupyter's arrow keys go to another cell
  const pressed = event => {
    const arrow = ARROWS[event.key]
    // Some layouts type a bracket with AltGr, which Windows reports as Control with Alt.
    const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey
    if (event.key === 'Tab') picture.focus({ preventScroll: true }) // Tab goes on from there
    if (arrow ? event.altKey : isCommand || !KEYS.includes(event.key)) return
    event.preventDefault()
    event.stopPropagation()
    if (isCommand) {
      view.setLogicalSize(...view._lsize.map((side, axis) => side + RESIZE_STEP * arrow[axis]))
    } else {
      view.onEvent({ type: 'key', key: event.key, shift: event.shiftKey })
    }
  }
  picture.addEventListener('keydown', pressed, { signal })
  view._focusElement.addEventListener('keydown', pressed, { signal }) // a click gives it the focus
}

// A control that is hidden or disabled drops the focus. The progress bar holds it during a
// measurement, and then gives it back. Failing that, the picture takes it.
function keepFocus (root, picture, signal) {
  const isUsable = element => element?.offsetParent && !element.disabled
  let origin
  const observer = new MutationObserver(() => {
    const focused = document.activeElement
    if (!root.contains(focused) || isUsable(focused)) return
    const bar = root.querySelector('.gx-measuring')
    bar.tabIndex = -1
    const next = [origin, bar, picture].find(isUsable)
    origin = next === bar ? focused : null
    next?.focus({ preventScroll: true })
  })
  observer.observe(root, { subtree: true, attributeFilter: ['class', 'style', 'disabled'] })
  signal.addEventListener('abort', () => observer.disconnect())
}

// Cancel takes Measure's place, where the second half of a double click would land on it.
function ignoreSecondClick (root, signal) {
  let first
  root.addEventListener('click', event => {
    const button = event.target.closest('button')
    if (event.detail <= 1) first = button
    else if (button?.matches('.gx-cancel') && button !== first) event.stopPropagation()
  }, { capture: true, signal })
}

// Marks the element that holds the viewport's output, whatever the host calls it: the nearest
// one that the still's picture and table follow.
function markOutput (root) {
  for (let output = root; output; output = output.parentElement) {
    const stills = [output.nextElementSibling, output.nextElementSibling?.nextElementSibling]
    const isOurs = stills[1]?.querySelector('.gx-still') && stills[0].querySelector('img')
    if (isOurs && !stills.some(each => each.querySelector('.gx-viewport'))) {
      output.dataset.gxOutput = ''
      return
    }
  }
}
