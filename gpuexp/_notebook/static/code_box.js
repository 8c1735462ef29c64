function render ({ model, el }) {
  const text = document.createElement('pre')
  const copy = document.createElement('button')
  const show = () => {
    text.textContent = model.get('text')
    copy.textContent = 'Copy'
  }
  copy.className = 'jupyter-button'
  copy.onclick = async () => {
    // There is no clipboard on a page that came over plain HTTP, but the selection can be copied.
    window.getSelection().selectAllChildren(text)
    await navigator.clipboard.writeText(text.textContent)
    window.getSelection().removeAllRanges()
    copy.textContent = 'Copied'
  }
  model.on('change:text', show)
  show()
  el.append(text, copy)
}

export default { render }
