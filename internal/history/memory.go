package history

import (
	"encoding/json"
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
	facts     map[string][]byte
}

// simulatedDir is where a store in memory says that it has kept a file.
const simulatedDir = "/var/lib/hermes-sre"

// InMemory returns a store for a simulated machine, which lasts as long as its process and touches no file.
// It keeps incidents and facts. It drops samples and files, and cannot import or prune.
func InMemory() *Store {
	// No file can be below this, so a method that forgot about memory fails, and harms nothing.
	nowhere := filepath.Join(os.DevNull, "history")
	return &Store{stateDir: nowhere, runtimeDir: nowhere, memory: &memory{facts: map[string][]byte{}}}
}

func (m *memory) put(name string, value any) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, isIncident := value.(*incident.Incident)
	if !isIncident {
		m.facts[name], err = json.Marshal(value)
		return err
	}
	m.incidents = append(slices.DeleteFunc(m.incidents, func(old *incident.Incident) bool { return old.UID == i.UID }), copyOf(i))
	return nil
}

func (m *memory) fact(name string, into any) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if data, ok := m.facts[name]; ok {
		return true, json.Unmarshal(data, into)
	}
	return false, nil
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

// copyOf shares nothing that can be changed. It is many times faster than a trip through JSON.
func copyOf[T any](value T) T {
	unshare(reflect.ValueOf(&value).Elem())
	return value
}

// unshare replaces all that a value points to with copies.
func unshare(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.Struct:
		for n := range v.NumField() {
			unshare(v.Field(n))
		}
	case kind == reflect.Pointer && !v.IsNil():
		fresh := reflect.New(v.Type().Elem())
		fresh.Elem().Set(v.Elem())
		unshare(fresh.Elem())
		v.Set(fresh)
	case kind == reflect.Slice && !v.IsNil():
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for n := range v.Len() {
			unshare(v.Index(n))
		}
	case kind == reflect.Map && !v.IsNil():
		fresh, element := reflect.MakeMapWithSize(v.Type(), v.Len()), reflect.New(v.Type().Elem()).Elem()
		for key, value := range v.Seq2() {
			element.Set(value)
			unshare(element)
			fresh.SetMapIndex(key, element)
		}
		v.Set(fresh)
	}
}
