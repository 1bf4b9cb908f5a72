package ledger

import (
	"reflect"
	"testing"
	"time"

	"hermes-sre/internal/incident"
)

// changeEach makes one change after another, until every field at every depth has had one.
func changeEach(v reflect.Value, path string, changed func(path string)) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Time{}.Add(1)))
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			changeEach(value, path+"."+field.Name, changed)
		}
		return
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		defer changeEach(v.Elem(), path, changed)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		defer changeEach(v.Index(0), path+"[0]", changed)
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.Zero(v.Type().Elem()))
	case kind == reflect.Array:
		changeEach(v.Index(v.Len()-1), path+"[last]", changed)
		return
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
	changed(path)
}

func TestAChangeToAnyFieldIsSeen(t *testing.T) {
	i := new(incident.Incident)
	before := VersionOf(i)
	changeEach(reflect.ValueOf(i).Elem(), "", func(path string) {
		if !before.differsFrom(i) {
			t.Errorf("a change to %s would not be saved", path)
		}
		before = VersionOf(i)
		if before.differsFrom(i) {
			t.Errorf("after %s, an unchanged incident would be saved", path)
		}
	})
}
