//go:build live

package browser

import (
	"bytes"
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/cli"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
)

var screenshots = flag.String("screenshots", "", "write screenshots to this `folder`")

func now() time.Time { return sim.New().Now() }

// month is the incidents of 30 days, of which the last two need a person.
func month() (all []*incident.Incident) {
	dice := rand.New(rand.NewPCG(3, 3))
	for at := now().AddDate(0, 0, -30); at.Before(now().Add(-time.Hour)); at = at.Add(time.Duration(3600+dice.ExpFloat64()*25_000) * time.Second) {
		all = append(all, incidenttest.Ended(len(all)+1, at))
	}
	return append(all, incidenttest.Waiting(len(all)+1, now().Add(-38*time.Minute)), incidenttest.Waiting(len(all)+2, now().Add(-4*time.Minute)))
}

func configure(t *testing.T) (config, state string) {
	directory := t.TempDir()
	config, state = filepath.Join(directory, "config.yaml"), filepath.Join(directory, "state")
	check(t, os.WriteFile(config, []byte("host_name: "+incidenttest.Host+"\nstate_dir: "+state+"\n"), 0o600))
	return config, state
}

// pageOf stores the incidents, and runs the command.
func pageOf(t *testing.T, incidents []*incident.Incident, silences ...incident.Silence) string {
	config, state := configure(t)
	store := history.New(state, t.TempDir())
	for _, i := range incidents {
		check(t, store.Save(t.Context(), i))
	}
	check(t, store.SaveFact(t.Context(), history.Silences, silences))
	check(t, store.Close())
	return writePage(t, config)
}

func writePage(t *testing.T, config string, flags ...string) string {
	machine, page := sim.New(), filepath.Join(t.TempDir(), "dashboard.html")
	args := append([]string{"dashboard", "--output", page, "--config", config}, flags...)
	var output bytes.Buffer
	if cli.Run(t.Context(), cli.Env{Args: args, Stdout: &output, Stderr: &output, Machine: machine, Clock: machine}) != 0 {
		t.Fatal(&output)
	}
	return page
}

const markup = `</script><img src="http://127.0.0.1:9/x" onerror="document.title='ran'"><b id="planted">&amp;<!--`

func withMarkup(i *incident.Incident) {
	i.Title, i.Cause.Summary, i.Cause.Evidence[0].Text, i.Timeline[0].Text, i.Cause.Chain = "=1+1", "-2+3 "+markup, markup, markup, []string{"a", markup}
	i.Subject, i.Cause.Culprit, i.Root, i.Category = "+1", `@SUM(1,"2")`, "unit:"+markup, markup
	i.Metric = &incident.Metric{Name: markup, Unit: markup, Points: [][2]float64{{0, 1}, {1, 2}}}
}

func idsOf(all []*incident.Incident, wanted func(*incident.Incident) bool) (ids []string) {
	for _, i := range slices.Backward(all) {
		if wanted(i) {
			ids = append(ids, i.ID)
		}
	}
	return ids
}

func (b *tab) export() [][]string {
	b.click("#export")
	return hosttest.Must(csv.NewReader(strings.NewReader(strings.TrimPrefix(b.download(".csv"), "\ufeff"))).ReadAll())(b.t)
}

const (
	shownIDs  = `all("#rows button").map((b) => b.textContent).join(" ")`
	overflows = `[document.documentElement, one("dialog")].some((e) => e.scrollWidth > e.clientWidth)`
)

func TestDashboard(t *testing.T) {
	b, all := newTab(t), month()
	withMarkup(all[3])
	withMarkup(all[4])
	page := pageOf(t, all)
	b.screen(1280, 900, "light")
	b.open(page)
	b.expect(`one("main h2").innerText`, "2 incidents need a person")
	b.expect(`one("#count").innerText + ", " + all("#rows tr").length`, fmt.Sprintf("%d incidents, 25", len(all)))
	b.click("#more")
	b.expect(`all("#rows tr").length`, len(all))

	t.Log("a search, by keyboard")
	b.press("/")
	b.write("10.0.0.5:6379 SIGKILL")
	b.expect(shownIDs, strings.Join(idsOf(all, func(i *incident.Incident) bool { return strings.Contains(i.Cause.Summary, "6379") }), " "))
	b.press("Tab", "Tab", "Tab", "Enter")
	b.expect(`all("dialog[open] .chain li").map((li) => li.innerText).join(" ")`, "http://127.0.0.1/ nginx.service gateway.service redis-server.service")
	b.expect(`one("dialog .timeline strong").innerText + " " + all("dialog svg .course").length`, "detected 1")
	b.press("Escape")
	b.expect(`one("dialog").open + " " + document.activeElement.matches("#rows button")`, "false true")
	b.press("/")
	b.write(" nothing")
	b.expect(`one("#count").innerText`, "No incident matches.")

	t.Log("filters by clicking the charts, and their export")
	b.open(page)
	b.click(`[data-value="P2"]`)
	b.click(`[data-value="cpu"]`)
	want := idsOf(all, func(i *incident.Incident) bool { return i.Category == incident.CPU })
	b.expect(shownIDs, strings.Join(want, " "))
	var exported []string
	for _, row := range b.export() {
		exported = append(exported, row[0])
	}
	if len(want) == 0 || !slices.Equal(exported, append([]string{"id"}, want...)) {
		t.Errorf("exported %v, want %v", exported, want)
	}
	b.click(`[data-value="P0"]`)
	b.expect(shownIDs, "")
	b.click(".chip")
	b.click(`[aria-pressed="true"]`)
	b.click(".day:last-child")
	b.expect(shownIDs, strings.Join(idsOf(all, func(i *incident.Incident) bool { return i.OpenedAt.YearDay() == now().YearDay() }), " "))

	t.Log("markup and formulas stay text")
	b.open(page)
	b.screen(360, 740, "dark")
	b.click("#search")
	b.write("planted")
	b.expect(shownIDs, "INC-5 INC-4")
	rows := b.export()
	for column, want := range map[string]string{"title": "'=1+1", "subject": "'+1", "cause": "'-2+3 " + markup, "culprit": `'@SUM(1,"2")`} {
		if got := rows[1][slices.Index(rows[0], column)]; got != want {
			t.Errorf("the cell %s is %q, want %q", column, got, want)
		}
	}
	b.click("#rows tr")
	b.expect(`one("dialog[open] pre").innerText`, markup)
	b.expect(`all("img, #planted").length + " " + document.title`, "0 Incidents on web-01")
	b.expect(overflows, false)
	b.expect(`getComputedStyle(document.body).backgroundColor`, "rgb(15, 19, 25)")

	t.Log("an empty history")
	empty := pageOf(t, nil)
	b.open(empty)
	b.expect(`all("h2").filter((h) => h.checkVisibility()).map((h) => h.innerText)`, "No incident is open,No incidents are recorded yet")

	slices.Sort(b.requests)
	if asked := slices.Compact(b.requests); !slices.Equal(asked, []string{"file://" + page, "file://" + empty}) || len(b.complaints) > 0 {
		t.Errorf("the pages asked for %q, and complained of %q", asked, b.complaints)
	}
}

func TestEveryViewFitsItsScreen(t *testing.T) {
	b, page, empty := newTab(t), pageOf(t, month()), pageOf(t, nil)
	all, _ := troubled()
	busy := pageOf(t, all, incident.Silence{Subject: "backup", By: "root (cli)", From: now(), Until: now().Add(time.Hour)})
	for _, view := range []struct {
		name, page    string
		width, height int
		scheme        string
		clicks        []string
	}{
		{"desktop", page, 1200, 1060, "light", nil},
		{"dark", page, 1200, 1060, "dark", []string{`[data-value="memory"]`}},
		{"tablet", page, 780, 1200, "light", nil},
		{"phone", page, 375, 2300, "light", nil},
		{"small-phone", busy, 320, 667, "light", nil},
		{"confirmed", busy, 375, 900, "light", []string{".active h3 button"}},
		{"incident", page, 1200, 1000, "light", []string{`[data-value="disk"]`, "#rows tr"}},
		{"phone-incident", page, 375, 1300, "dark", []string{`[data-value="P0"]`, "#rows tr:nth-child(2)"}},
		{"empty", empty, 900, 420, "light", nil},
	} {
		b.screen(view.width, view.height, view.scheme)
		b.open(view.page)
		for _, selector := range view.clicks {
			b.click(selector)
		}
		b.expect(overflows, false)
		if *screenshots != "" {
			b.screenshot(filepath.Join(*screenshots, view.name+".png"))
		}
	}
}
