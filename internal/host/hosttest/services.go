package hosttest

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/host"
)

const greeting = "open for business"

func probe(t *testing.T, w World, address netip.AddrPort) host.ProbeResult {
	return w.Machine().Probe(t.Context(), host.Probe{URL: "http://" + address.String() + "/", Timeout: 10 * time.Second})
}

func restartAndWait(t *testing.T, w World, name string, address netip.AddrPort) host.Unit {
	t.Helper()
	succeeds(t, w.Machine().RestartUnit(t.Context(), name))
	Eventually(t, w.Clock(), name+" answers", func() bool { return probe(t, w, address).Failure == "" })
	return Must(w.Machine().Unit(t.Context(), name))(t)
}

func awaitEntry(t *testing.T, w World, query host.JournalQuery, what string, wanted func(host.JournalEntry) bool) {
	t.Helper()
	Eventually(t, w.Clock(), "the journal has "+what, func() bool {
		return slices.ContainsFunc(Must(w.Machine().Journal(t.Context(), query))(t), wanted)
	})
}

func isListed(t *testing.T, w World, name string, states ...host.UnitState) bool {
	t.Helper()
	return slices.ContainsFunc(Must(w.Machine().Units(t.Context(), states...))(t), func(u host.UnitStatus) bool { return u.Name == name })
}

func unknownUnit(t *testing.T, w SystemWorld) {
	const name = "contract-unknown.service"
	m := w.Machine()
	if unit := Must(m.Unit(t.Context(), name))(t); unit.Load != host.NotFound || unit.Name != name || !unit.Down() {
		t.Errorf("unit = %+v", unit)
	}
	if m.RestartUnit(t.Context(), name) == nil {
		t.Error("restarted a unit that does not exist")
	}
	if entries := Must(m.Journal(t.Context(), host.JournalQuery{Unit: name, Limit: 10}))(t); len(entries) > 0 {
		t.Errorf("journal = %+v", entries)
	}
}

func startedService(t *testing.T, w SystemWorld) {
	const name = "contract-started.service"
	m := w.Machine()
	succeeds(t, m.Permitted(host.Privilege{ManageUnits: true}))
	address := w.InstallService(t, name, greeting)
	unit := restartAndWait(t, w, name, address)

	if unit.State != host.Active || unit.Load != host.Loaded || unit.StartedAt.IsZero() || !unit.CanReload || unit.Exit != (host.Exit{}) {
		t.Errorf("unit = %+v", unit)
	}
	if refreshed := Must(m.Refresh(t.Context(), unit))(t); refreshed.MainPID != unit.MainPID || refreshed.Tasks.Used == 0 {
		t.Errorf("refreshed = %+v", refreshed)
	}
	if !isListed(t, w, name) || !isListed(t, w, name, host.Active) || isListed(t, w, name, host.Failed) {
		t.Error("the unit is not listed as active, and only as that")
	}
	if process := Must(m.Process(unit.MainPID))(t); process.Unit != name {
		t.Errorf("main process = %+v", process)
	}
	if result := probe(t, w, address); result.Status != 200 || result.Address != address {
		t.Errorf("probe = %+v", result)
	}
	sockets := Must(m.Sockets(t.Context()))(t)
	listener := slices.IndexFunc(sockets, func(s host.Socket) bool { return s.State == host.Listening && s.Local == address })
	if listener < 0 || sockets[listener].Inode == 0 {
		t.Fatalf("no listener on %s in %+v", address, sockets)
	}
	if !slices.ContainsFunc(Must(m.OpenFiles(unit.MainPID))(t), func(o host.OpenFile) bool { return o.Socket == sockets[listener].Inode }) {
		t.Error("the main process does not hold the listener")
	}
	awaitEntry(t, w, host.JournalQuery{Unit: name, Limit: 50}, "the greeting", func(e host.JournalEntry) bool {
		return e.Message == greeting && e.Unit == name && e.PID == unit.MainPID && !e.Manager && e.Event == ""
	})
	succeeds(t, m.ReloadUnit(t.Context(), name))
	if now := Must(m.Unit(t.Context(), name))(t); now.MainPID != unit.MainPID {
		t.Errorf("a reload changed the main process from %d to %d", unit.MainPID, now.MainPID)
	}
}

func killedService(t *testing.T, w SystemWorld) {
	const name = "contract-killed.service"
	m, address := w.Machine(), w.InstallService(t, name, greeting)
	before := restartAndWait(t, w, name, address)
	w.KillService(t, name)
	Eventually(t, w.Clock(), "the unit has failed", func() bool { return isListed(t, w, name, host.Failed) })

	if unit := Must(m.Unit(t.Context(), name))(t); unit.Result != "signal" || unit.Exit.Signal != "SIGKILL" || unit.Exit.At.IsZero() || unit.MainPID != 0 {
		t.Errorf("unit = %+v", unit)
	}
	if result := probe(t, w, address); result.Failure != host.Refused || result.Address != address {
		t.Errorf("probe = %+v", result)
	}
	awaitEntry(t, w, host.JournalQuery{Unit: name, Since: before.StartedAt, Limit: 50}, "the exit", func(e host.JournalEntry) bool {
		return e.Manager && e.Unit == name && e.Event == host.UnitExited && e.Exit.Signal == "SIGKILL"
	})
	awaitEntry(t, w, host.JournalQuery{Events: true, Since: before.StartedAt, Limit: 50}, "the failure", func(e host.JournalEntry) bool {
		return e.Manager && e.Unit == name && e.Event == host.UnitFailed
	})
	if after := restartAndWait(t, w, name, address); !after.Up() || after.Result != "success" || after.MainPID == before.MainPID {
		t.Errorf("after the restart = %+v", after)
	}
}

func brokenService(t *testing.T, w SystemWorld) {
	const name = "contract-broken.service"
	w.InstallService(t, name, greeting)
	w.BreakService(t, name)
	if w.Machine().RestartUnit(t.Context(), name) == nil {
		t.Error("the restart succeeded")
	}
	if unit := Must(w.Machine().Unit(t.Context(), name))(t); unit.State != host.Failed {
		t.Errorf("unit = %+v", unit)
	}
}

func maskedService(t *testing.T, w SystemWorld) {
	const name = "contract-masked.service"
	m, address := w.Machine(), w.InstallService(t, name, greeting)
	w.MaskService(t, name)
	if unit := Must(m.Unit(t.Context(), name))(t); unit.Load != host.Masked {
		t.Errorf("unit = %+v", unit)
	}
	if m.RestartUnit(t.Context(), name) == nil {
		t.Error("restarted a masked unit")
	}
	succeeds(t, m.UnmaskUnit(t.Context(), name))
	if unit := restartAndWait(t, w, name, address); unit.Load != host.Loaded {
		t.Errorf("after unmasking = %+v", unit)
	}
}

func journalWindow(t *testing.T, w SystemWorld) {
	const name = "contract-journal.service"
	m, address := w.Machine(), w.InstallService(t, name, greeting)
	running := restartAndWait(t, w, name, address)
	w.KillService(t, name)
	awaitEntry(t, w, host.JournalQuery{Unit: name, Since: running.StartedAt, Limit: 50}, "the failure",
		func(e host.JournalEntry) bool { return e.Event == host.UnitFailed })
	if refreshed := Must(m.Refresh(t.Context(), running))(t); refreshed.State != host.Failed {
		t.Errorf("a refresh missed the failure: %+v", refreshed)
	}

	all := Must(m.Journal(t.Context(), host.JournalQuery{Unit: name, Limit: 1000}))(t)
	if len(all) < 3 || !slices.IsSortedFunc(all, func(a, b host.JournalEntry) int { return a.At.Compare(b.At) }) {
		t.Fatalf("want at least a start, an exit and a failure, oldest first; got %+v", all)
	}
	newest := Must(m.Journal(t.Context(), host.JournalQuery{Unit: name, Limit: 2}))(t)
	if len(newest) != 2 || newest[0].At.Before(all[len(all)-2].At) {
		t.Errorf("the newest two = %+v, of %+v", newest, all)
	}
	for _, query := range []host.JournalQuery{
		{Unit: name, Since: w.Clock().Now().Add(time.Hour), Limit: 10},
		{Unit: "contract-*.service", Limit: 10},
	} {
		if entries := Must(m.Journal(t.Context(), query))(t); len(entries) > 0 {
			t.Errorf("%+v matched %+v", query, entries)
		}
	}
}

func blockAndUnblock(t *testing.T, w SystemWorld) {
	m := w.Machine()
	addresses := []netip.Addr{netip.MustParseAddr("203.0.113.9"), netip.MustParseAddr("2001:db8::9")}
	blocked := func(address netip.Addr) bool { return slices.Contains(Must(m.Blocked())(t), address) }
	succeeds(t, m.Permitted(host.Privilege{Firewall: true}))
	rules := len(Must(m.Firewall())(t))
	for _, address := range addresses {
		succeeds(t, m.Unblock(address))
		succeeds(t, m.Block(address, time.Hour))
		succeeds(t, m.Block(address, time.Hour))
	}
	if now := Must(m.Blocked())(t); len(now) != 2 || !blocked(addresses[0]) || !blocked(addresses[1]) {
		t.Errorf("blocked = %v", now)
	}
	if now := Must(m.Firewall())(t); len(now) != rules {
		t.Errorf("a block shows among the machine's own rules: %+v", now)
	}
	succeeds(t, m.Unblock(addresses[0]))
	succeeds(t, m.Unblock(addresses[0]))
	if blocked(addresses[0]) || !blocked(addresses[1]) {
		t.Errorf("after lifting the first, blocked = %v", Must(m.Blocked())(t))
	}
	succeeds(t, m.Block(addresses[1], time.Second))
	Eventually(t, w.Clock(), "the block expires", func() bool { return !blocked(addresses[1]) })
}
