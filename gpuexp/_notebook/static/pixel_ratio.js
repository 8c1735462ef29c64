
// A window that moves to another screen keeps its CSS size, so jupyter_rfb sees no resize.
const registerEvents = BaseRenderView.prototype._registerEvents
BaseRenderView.prototype._registerEvents = function () {
  registerEvents.call(this)
  const { signal } = this._abortController
  const watch = () => window.matchMedia(`(resolution: ${window.devicePixelRatio}dppx)`)
    .addEventListener('change', () => {
      this._resizeObserver.unobserve(this.viewElement)
      this._resizeObserver.observe(this.viewElement)
      watch()
    }, { once: true, signal })
  watch()
}
