package recorder_test

import (
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/host/recorder"
)

func minute(n int) time.Time { return time.Date(2026, 1, 5, 3, n, 0, 0, time.UTC) }

func minutesOf(series recorder.Series) (minutes []int) {
	for _, sample := range series {
		minutes = append(minutes, int(sample.At.Sub(minute(0)).Minutes()))
	}
	return minutes
}

func recorded(minutes ...int) *recorder.Recorder {
	var r recorder.Recorder
	for _, n := range minutes {
		r.Add(recorder.Sample{At: minute(n)})
	}
	return &r
}

func points(values ...float64) (all []recorder.Point) {
	for n, value := range values {
		all = append(all, recorder.Point{At: minute(n), Value: value})
	}
	return all
}

func TestRecorderIsBounded(t *testing.T) {
	r := recorded()
	for n := range recorder.Capacity + 5 {
		r.Add(recorder.Sample{At: minute(n)})
	}
	if kept := minutesOf(r.After(nil)); len(kept) != recorder.Capacity || kept[0] != 5 {
		t.Errorf("kept %d samples, from minute %d", len(kept), kept[0])
	}
}

func TestOlderSamplesKeepTheirOwnersOnceAMinute(t *testing.T) {
	r := recorded()
	for n := range 4*13 + 1 {
		r.Add(recorder.Sample{At: minute(0).Add(time.Duration(n) * 15 * time.Second), Owners: map[string]recorder.Use{"app": {}}})
	}
	all := r.After(nil)
	detailed := slices.DeleteFunc(slices.Clone(all), func(s recorder.Sample) bool { return s.Owners == nil })
	if got := minutesOf(detailed); len(all) != 53 || len(got) != 3+41 || !slices.Equal(got[:8], []int{0, 1, 2, 3, 3, 3, 3, 4}) {
		t.Errorf("of %d samples, those of minutes %v have owners", len(all), got)
	}
}

func TestSeries(t *testing.T) {
	boots := recorder.Series{{At: minute(1), BootID: "a"}, {At: minute(2), BootID: "b"}}
	for name, c := range map[string]struct {
		got  recorder.Series
		want []int
	}{
		"the clock was set back":           {recorded(1, 5, 6, 3).After(nil), []int{1, 3}},
		"stored samples overlap":           {recorded(2, 3, 4).After(recorded(0, 2).After(nil)), []int{0, 2, 3, 4}},
		"stored samples from the future":   {recorded(2, 3).After(recorded(1, 50).After(nil)), []int{1, 2, 3}},
		"only stored samples":              {recorded().After(recorded(1, 50).After(nil)), []int{1, 50}},
		"since includes the moment itself": {recorded(1, 2, 3).After(nil).Since(minute(2)), []int{2, 3}},
		"one boot":                         {boots.OfBoot("b"), []int{2}},
	} {
		if got := minutesOf(c.got); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestGrowth(t *testing.T) {
	type shape struct {
		amount            float64
		rises             int
		afterRest, rising bool
	}
	for name, c := range map[string]struct {
		values []float64
		want   shape
	}{
		"nothing":             {nil, shape{}},
		"flat":                {[]float64{5, 5, 5}, shape{afterRest: true}},
		"falling":             {[]float64{9, 7, 5}, shape{}},
		"a leak":              {[]float64{10, 10, 20, 30, 40, 50}, shape{40, 4, true, true}},
		"one allocation":      {[]float64{10, 10, 90, 90, 90, 90}, shape{80, 1, true, false}},
		"a finished warm-up":  {[]float64{10, 40, 70, 90, 90, 90, 90, 90}, shape{80, 3, false, false}},
		"after the last fall": {[]float64{10, 80, 10, 20, 30}, shape{20, 2, true, true}},
	} {
		g := recorder.GrowthOf(points(c.values...))
		if got := (shape{g.Amount(), g.Rises, g.AfterRest, g.Rising}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestUntilFull(t *testing.T) {
	for name, c := range map[string]struct {
		used  []uint64 // of 1000
		every int      // minutes
		want  time.Duration
	}{
		"steady":              {[]uint64{500, 510, 520, 530, 540}, 5, 230 * time.Minute},
		"too little history":  {[]uint64{500, 600, 700, 800, 900}, 1, 0},
		"flat":                {[]uint64{500, 500, 500, 500, 500}, 5, 0},
		"one large copy":      {[]uint64{500, 500, 500, 900, 900}, 5, 0},
		"just cleaned":        {[]uint64{500, 600, 700, 800, 900, 100}, 5, 0},
		"since the last time": {[]uint64{900, 100, 200, 300, 400, 500}, 5, 25 * time.Minute},
	} {
		var series recorder.Series
		for n, used := range c.used {
			series = append(series, recorder.Sample{At: minute(n * c.every), Disks: map[string]recorder.DiskUse{"/": {Used: used, Limit: 1000}}})
		}
		now := series[len(series)-1].At
		if got, ok := series.UntilFull("/", now); got.Round(time.Second) != c.want || ok != (c.want != 0) {
			t.Errorf("%s: got %v, %t; want %v", name, got, ok, c.want)
		}
		if _, ok := series.UntilFull("/other", now); ok {
			t.Errorf("%s: a forecast for a mount that was never sampled", name)
		}
	}
}

func TestThinKeepsTheLastPoint(t *testing.T) {
	for limit, want := range map[int][]float64{0: nil, 1: {4}, 2: {0, 4}, 3: {0, 2, 4}, 9: {0, 1, 2, 3, 4}} {
		var got []float64
		for _, point := range recorder.Thin(points(0, 1, 2, 3, 4), limit) {
			got = append(got, point.Value)
		}
		if !slices.Equal(got, want) {
			t.Errorf("limit %d: got %v, want %v", limit, got, want)
		}
	}
}
