package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"gopkg.in/yaml.v3"

	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// setScalar returns a complaint, or "". Quotes around a value do not matter, since templates often add them.
func setScalar(setting string, node *yaml.Node, target reflect.Value) string {
	switch target.Kind() {
	case reflect.String:
		if !strings.HasPrefix(node.ShortTag(), "!!") {
			return `starts with "!", which YAML takes for a tag; put the value in quotes`
		}
		target.SetString(node.Value)
	case reflect.Bool:
		value, ok := booleans[strings.ToLower(node.Value)]
		if !ok {
			return "must be true or false, not " + Quoted(node.Value)
		}
		target.SetBool(value)
	default:
		return setNumber(setting, node.Value, target)
	}
	return ""
}

func setNumber(setting, text string, target reflect.Value) string {
	value, err := ParseNumber(setting, text)
	switch {
	case err != nil:
		return err.Error()
	case target.CanFloat():
		target.SetFloat(value)
	case value != math.Trunc(value):
		return fmt.Sprintf("must be a whole number, not %g", value)
	case math.Abs(value) > math.MaxInt32:
		return "is far too large"
	default:
		target.SetInt(int64(value))
	}
	return ""
}

var (
	// decimal is stricter than YAML, in which 010 is eight.
	decimal      = lazyregexp.New(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	decimalComma = lazyregexp.New(`^\d+,\d`)
	// byteSize has no separator that could stand for either thousands or decimals.
	byteSize  = lazyregexp.New(`^(\d+ ?[a-zA-Z]*|\d+\.\d\d? ?[kKmMgGtT][a-zA-Z]*)$`)
	megabytes = lazyregexp.New(`(?i) ?(m|mb|mib)$`)

	// timeUnits go by the last word of a setting's name.
	timeUnits = map[string]time.Duration{"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": 24 * time.Hour}
)

// ParseNumber reads the value of a numeric setting. It may have a unit of the kind that the setting's name says:
// 90% for a threshold, and 30s or 5m for a length of time. The error is worded to follow the setting's name.
func ParseNumber(setting, text string) (float64, error) {
	name, _, _ := strings.Cut(setting, "[/") // a table's entry is named by its table and a path
	lastWord := name[strings.LastIndexAny(name, "_.")+1:]
	number, expected := strings.TrimSpace(text), "a number"
	switch unit := timeUnits[lastWord]; {
	case unit != 0:
		if length, ok := human.ParseDuration(number); ok {
			return float64(length) / float64(unit), nil
		}
		expected = "a number of " + lastWord + ", or a length of time such as 30s, 5m, 2h or 7d"
	case strings.HasPrefix(lastWord, "threshold"):
		number, expected = strings.TrimSpace(strings.TrimSuffix(number, "%")), "a percentage, such as 90"
	case lastWord == "mb":
		number, expected = megabytes.ReplaceAllString(number, ""), "a number of megabytes"
	case lastWord == "bytes":
		if size, err := humanize.ParseBytes(number); err == nil && byteSize.MatchString(number) {
			return float64(size), nil
		}
		number, expected = "", "a whole number of bytes with no separator, or a size such as 500KB or 1.5GB"
	}
	value, err := strconv.ParseFloat(number, 64)
	if err == nil && decimal.MatchString(number) {
		return value, nil
	}
	complaint := fmt.Sprintf("must be %s, not %s", expected, Quoted(text))
	if decimalComma.MatchString(number) {
		complaint += "; write decimals with a point, and thousands with no separator"
	}
	return 0, errors.New(complaint)
}
