//go:build live

package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
)

const (
	isOpen = `one("dialog").open`
	// place is all that a reader would miss if the list were not as it was left.
	place = `[one("#search").value, one("#state").value, one("#chips").innerText, one("#count").innerText, ` +
		shownIDs + `, Math.round(scrollY)].join("|")`
)

// inSight tells whether the element is whole on the screen, with nothing over it.
func inSight(selector string) string {
	return fmt.Sprintf(`((e) => { const r = e.getBoundingClientRect();
		return r.top >= 0 && r.bottom <= innerHeight &&
			e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)) })(one(%q))`, selector)
}

// expectClosed also waits until the browser has left the incident's entry in its history.
func (b *tab) expectClosed() {
	b.t.Helper()
	b.expect(isOpen+` + " " + navigation.currentEntry.index`, "false 0")
}

// troubled is a month that ends with an escalated incident, whose cause an agent has found.
func troubled() (all []*incident.Incident, escalated *incident.Incident) {
	all = month()
	escalated = incidenttest.Waiting(len(all)+1, now().Add(-time.Minute))
	escalated.Severity = incident.P0
	escalated.Confirm(now(), "ana", incident.Cause{
		Kind: incident.FoundCause, Culprit: "exporter.service", Summary: "The nightly export holds every worker.", FoundBy: "agent",
		ApprovedBy: "ana",
	})
	return append(all, escalated), escalated
}

func TestOnAPhone(t *testing.T) {
	all, escalated := troubled()
	silence := incident.Silence{Subject: "backup", By: "root (cli)", Reason: "moving the disks", From: now(), Until: now().Add(time.Hour)}
	browser, page := newTab(t), pageOf(t, all, silence)
	browser.phone()
	run := func(name string, test func(b *tab)) {
		t.Run(name, func(t *testing.T) {
			browser.t = t
			browser.open(page)
			test(browser)
			if len(browser.complaints) > 0 {
				t.Errorf("the page complained of %q", browser.complaints)
			}
		})
	}
	run("Back returns to the list as it was", backReturnsToTheList)
	run("the controls and the table agree after Back", controlsAgreeWithTheTable)
	run("an incident is closed only on purpose", closesOnlyOnPurpose)
	run("a mouse closes nothing by accident", mouseClosesNothing)
	run("the search finds what is shown", func(b *tab) { findsWhatIsShown(b, all, escalated) })
	run("the first screen says what to do", func(b *tab) {
		b.expect(inSight("#now .notice")+` && one("#now .notice").innerText.startsWith("Silenced: backup.")`, true)
		b.expect(`all(".active").map((card) => card.querySelector("code").innerText.split(" ")[1]).sort()`, "approve,approve,cause")
		b.expect(`[...one(".active").querySelectorAll("code")].map((code) => code.innerText)`,
			fmt.Sprintf("hermes-sre cause reject %[1]s,hermes-sre history show %[1]s,hermes-sre ack %[1]s", escalated.ID))
		b.expect(`one(".active").innerText.includes("The nightly export holds every worker. (found by agent, approved by ana)")`, true)
		b.click(".active h3 button")
		b.expect(`all("dialog[open] h3").slice(0, 2).map((h) => h.textContent).join("|")`,
			"Cause, found by agent, approved by ana|What the engine had thought")
	})
	run("a tab that stays open says that it is old", func(b *tab) {
		b.expect(`one(".old").checkVisibility()`, false)
		b.value(`scrollTo(0, 900)`)
		b.call(nil, "Emulation.setVirtualTimePolicy", `{"policy": "advance", "budget": %d}`, (20*time.Minute + 15*time.Second).Milliseconds())
		b.expect(inSight(".old")+` && /^This snapshot is 2\d min old\. Run hermes-sre dashboard for/.test(one(".old").innerText)`, true)
		b.expect(`one("#now h2").innerText`, "3 incidents needed a person")
	})
}

func backReturnsToTheList(b *tab) {
	b.click(`[data-value="P2"]`)
	b.click("#search")
	b.write("automatically")
	b.click("#more")
	const row = "#rows tr:nth-child(27)"
	b.click(row)
	b.expect(isOpen, true)
	before, id := b.value(place), b.value(`one("`+row+` button").innerText`)
	for _, leave := range []func(){
		b.back, func() { b.click("dialog header button") }, func() { b.press("Escape") }, func() { b.reload(); b.back() },
	} {
		b.expect(`one("dialog[open] header strong")?.innerText`, id)
		leave()
		b.expectClosed()
		b.expect(place+` + " " + document.activeElement.innerText`, before+" "+id)
		b.forward()
	}
}

func controlsAgreeWithTheTable(b *tab) {
	b.value(`one("#state").focus()`)
	b.press("ArrowDown", "ArrowDown")
	b.click("#search")
	b.write("export")
	b.expect(`one("#state").value + " " + all("#rows tr").length`, "escalated 1")
	b.click("#count")
	before := b.value(place)
	for _, leaveAndReturn := range []func(){b.reload, func() { b.visit("about:blank"); b.back() }} {
		leaveAndReturn()
		b.expect(place, before)
		if rows := b.export(); len(rows) != 2 || !strings.Contains(strings.Join(rows[1], ","), "holds every worker") {
			b.t.Errorf("exported %q, want the one escalated incident with its confirmed cause", rows)
		}
	}
}

func closesOnlyOnPurpose(b *tab) {
	b.click("#rows tr:nth-child(5)")
	b.expect(isOpen, true)
	b.press(" ")
	b.expect(isOpen+` && one("dialog").scrollTop > 100`, true)
	b.press("Enter", "End")
	b.expect(isOpen+` && one("dialog").scrollHeight - one("dialog").scrollTop - innerHeight < 2`, true)
	b.expect(inSight("dialog header button"), true)

	// There is a row under Close, and Close appears over that row.
	onClose := b.centreOf("dialog header button")
	b.tap(onClose, 2)
	b.expectClosed()
	b.tap(point{X: 20, Y: 400}, 1)
	b.expect(isOpen, true)
	b.back()
	b.expectClosed()
	b.tap(onClose, 2)
	b.expect(isOpen, true)
}

func mouseClosesNothing(b *tab) {
	b.screen(1280, 1400, "light")
	defer b.phone()
	title := b.centreOf("#rows td div")
	b.drag(point{X: title.X - 250, Y: title.Y}, title)
	b.expect(isOpen+` + " " + getSelection().type`, "false Range")

	backdrop := b.centreOf("#rows tr:nth-child(2) button")
	b.mouse("mousePressed", backdrop, 1)
	b.mouse("mouseReleased", backdrop, 1)
	b.expect(isOpen, true)
	b.mouse("mousePressed", backdrop, 2)
	b.mouse("mouseReleased", backdrop, 2)
	backdrop.Y -= 100
	b.drag(b.centreOf("dialog section p"), backdrop)
	b.expect(isOpen+` + " " + getSelection().type`, "true Range")
	b.drag(backdrop, backdrop)
	b.expectClosed()
}

func findsWhatIsShown(b *tab, all []*incident.Incident, escalated *incident.Incident) {
	const day = time.DateOnly
	isEscalated := func(i *incident.Incident) bool { return i == escalated }
	for words, wanted := range map[string]func(*incident.Incident) bool{
		"Escalated P0 export": isEscalated,
		"agent exporter":      isEscalated,
		`"awaiting approval"`: func(i *incident.Incident) bool { return i.Status == incident.AwaitingApproval },
		"without proof":       func(i *incident.Incident) bool { return i.Status == incident.Closed },
		now().Format(day):     func(i *incident.Incident) bool { return i.OpenedAt.Format(day) == now().Format(day) },
	} {
		b.value(`(one("#search").focus(), one("#search").select())`)
		b.write(words)
		b.expect(shownIDs, strings.Join(idsOf(all, wanted), " "))
	}

	b.open(b.page)
	b.click("#rows tr:nth-child(6)")
	b.expect(isOpen, true)
	id := b.value(`one("dialog header strong").innerText`)
	shown := b.value(`one("#rows tr:nth-child(6)").innerText + " " + one("dialog article").innerText`)
	labels := strings.Fields(b.value(`all("dialog svg text").map((label) => label.textContent).join(" ")`))
	b.back()
	b.expectClosed()
	b.click("#search")
	b.write(strings.Join(slices.DeleteFunc(strings.Fields(shown), func(word string) bool { return slices.Contains(labels, word) }), " "))
	b.expect(shownIDs, id)
}
