package survey

import (
	"path"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/match"
)

// settledFor is how old a change must be before a later one is sure to show in a file's times.
const settledFor = 2 * time.Second

// ConfigCache holds the config of one run of a unit, for as long as nothing changes where it was looked for.
type ConfigCache struct {
	config Config
	// seen is empty if the config has to be read again.
	seen map[string]host.File
}

// Read is ReadConfig. While nothing has changed, it costs one stat for each file and directory.
func (c *ConfigCache) Read(s *Survey, unit host.Unit, layout *ConfigLayout) Config {
	if c.holds(s) {
		return c.config
	}
	began := s.Now()
	c.config, c.seen = s.ReadConfig(unit, layout), map[string]host.File{}
	for _, name := range c.config.places(s) {
		file, _ := s.machine.Stat(name) // a missing one must stay missing
		if match.IsGlob(name) || began.Sub(file.Changed) < settledFor {
			c.seen = nil
			break
		}
		c.seen[name] = file
	}
	return c.config
}

func (c *ConfigCache) holds(s *Survey) bool {
	for name, before := range c.seen {
		if now, _ := s.machine.Stat(name); now.ID != before.ID || !now.Changed.Equal(before.Changed) {
			return false
		}
	}
	return len(c.seen) > 0
}

// places lists the files, the directories in which more could appear, and what the links among those lead to.
func (c Config) places(s *Survey) (names []string) {
	for _, pattern := range c.Searched {
		if match.IsGlob(pattern) {
			pattern = path.Dir(pattern)
		}
		resolved, _ := s.machine.RealPath(pattern) // empty for a missing one
		names = append(names, pattern, resolved)
	}
	for _, file := range c.Files {
		names = append(names, file.Path)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
