package history

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"hermes-sre/internal/incident"
)

// memory takes the place of the spool, the locks and the kept files in a store that has no database.
// Every query lays the spool over the database, so all of them work on it unchanged.
type memory struct {
	lock   sync.Mutex // the one that Store.Lock takes
	claims sync.Map

	mu        sync.Mutex
	incidents []*incident.Incident
	facts     map[string]any
}

// SimulatedDir is where a store in memory says that it has kept a file.
const SimulatedDir = "/var/lib/hermes-sre"

// InMemory returns a store for a simulated machine, which lasts as long as its process and touches no file.
// It keeps incidents and facts. It drops samples and files, and cannot import or prune.
func InMemory() *Store {
	// No file can be below this, so a method that forgot about memory fails, and harms nothing.
	nowhere := filepath.Join(os.DevNull, "history")
	return &Store{stateDir: nowhere, runtimeDir: nowhere, memory: &memory{facts: map[string]any{}}}
}

func (m *memory) put(name string, value any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, isIncident := value.(*incident.Incident)
	if !isIncident {
		m.facts[name] = copyOf(value)
		return
	}
	m.incidents = append(slices.DeleteFunc(m.incidents, func(old *incident.Incident) bool { return old.UID == i.UID }), copyOf(i))
}

func (m *memory) fact(name string, into any) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept, ok := m.facts[name]
	if !ok {
		return false, nil
	}
	value, target := reflect.Indirect(reflect.ValueOf(copyOf(kept))), reflect.ValueOf(into).Elem()
	if value.Type() != target.Type() {
		return false, fmt.Errorf("%s is a %s, not a %s", name, value.Type(), target.Type())
	}
	target.Set(value)
	return true, nil
}

func (m *memory) all() (copies []*incident.Incident) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, i := range m.incidents {
		copies = append(copies, copyOf(i))
	}
	return copies
}

func (m *memory) claim(name string) (release func(), err error) {
	if _, held := m.claims.LoadOrStore(name, true); held {
		return nil, ErrHeld
	}
	return func() { m.claims.Delete(name) }, nil
}
