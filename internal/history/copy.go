package history

import (
	"reflect"
	"sync"
)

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
		for _, n := range sharingFields(v.Type()) {
			unshare(v.Field(n))
		}
	case kind == reflect.Interface && !v.IsNil():
		fresh := reflect.New(v.Elem().Type()).Elem()
		fresh.Set(v.Elem())
		unshare(fresh)
		v.Set(fresh)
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

var sharingFieldsByType sync.Map

// sharingFields lists the exported fields of a struct through which two copies of it could share something.
func sharingFields(t reflect.Type) []int {
	if known, ok := sharingFieldsByType.Load(t); ok {
		return known.([]int)
	}
	var fields []int
	for field := range t.Fields() {
		switch kind := field.Type.Kind(); {
		case !field.IsExported():
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map, kind == reflect.Interface,
			kind == reflect.Struct && len(sharingFields(field.Type)) > 0:
			fields = append(fields, field.Index[0])
		}
	}
	sharingFieldsByType.Store(t, fields)
	return fields
}
