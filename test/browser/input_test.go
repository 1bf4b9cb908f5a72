//go:build live

package browser

import (
	"encoding/json"
	"fmt"
	"time"
)

type point struct{ X, Y float64 }

// centreOf scrolls to an element that is out of sight, and waits until that has been drawn: a touch is aimed at what was drawn.
func (b *tab) centreOf(selector string) (centre point) {
	b.t.Helper()
	found := b.value(fmt.Sprintf(`((e) => { window.drawn = false; e.scrollIntoViewIfNeeded();
		requestAnimationFrame(() => requestAnimationFrame(() => (window.drawn = true)));
		const r = e.getBoundingClientRect(); return JSON.stringify({x: r.x + r.width / 2, y: r.y + r.height / 2}) })(one(%q))`, selector))
	if err := json.Unmarshal([]byte(found), &centre); err != nil {
		b.t.Fatalf("cannot find %s: %s", selector, found)
	}
	b.expect("window.drawn", true)
	return centre
}

// click uses a finger or the mouse, so it misses an element that is hidden or covered.
func (b *tab) click(selector string) {
	b.t.Helper()
	if at := b.centreOf(selector); b.touch {
		b.tap(at, 1)
	} else {
		b.drag(at, at)
	}
}

// tap gives each touch its time, so that a busy machine turns no tap into a long press, and no two taps into a double one.
// It returns when the page has had every click.
func (b *tab) tap(at point, times int) {
	b.t.Helper()
	b.value(`(window.clicks = 0, window.counter ??= () => window.clicks++, addEventListener("click", window.counter, {capture: true}))`)
	b.touchedAt = b.touchedAt.Add(time.Second)
	touch := func(kind, points string) {
		b.touchedAt = b.touchedAt.Add(50 * time.Millisecond)
		b.call(nil, "Input.dispatchTouchEvent", `{"type": %q, "touchPoints": [%s], "timestamp": %.3f}`,
			kind, points, float64(b.touchedAt.UnixMilli())/1000)
	}
	for n := range times {
		touch("touchStart", fmt.Sprintf(`{"x": %f, "y": %f}`, at.X, at.Y))
		touch("touchEnd", "")
		b.expect("window.clicks", n+1)
	}
}

func (b *tab) mouse(kind string, at point, count int) {
	b.call(nil, "Input.dispatchMouseEvent", `{"type": %q, "x": %f, "y": %f, "button": "left", "clickCount": %d}`, kind, at.X, at.Y, count)
}

func (b *tab) drag(from, to point) {
	b.mouse("mousePressed", from, 1)
	// The first move only begins a selection.
	b.mouse("mouseMoved", point{(from.X + to.X) / 2, (from.Y + to.Y) / 2}, 0)
	b.mouse("mouseMoved", to, 0)
	b.mouse("mouseReleased", to, 1)
}

func (b *tab) press(keys ...string) {
	for _, key := range keys {
		code := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "ArrowDown": 40, "/": 191}[key]
		text := map[string]string{"Enter": "\r", " ": " ", "/": "/"}[key]
		b.call(nil, "Input.dispatchKeyEvent", `{"type": "keyDown", "key": %q, "windowsVirtualKeyCode": %d, "text": %q}`, key, code, text)
		b.call(nil, "Input.dispatchKeyEvent", `{"type": "keyUp", "key": %q, "windowsVirtualKeyCode": %d}`, key, code)
	}
}

func (b *tab) write(text string) { b.call(nil, "Input.insertText", `{"text": %q}`, text) }
