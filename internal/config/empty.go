package config

// IsEmpty reports whether there was no file, or the file had no setting in it.
func (c *Config) IsEmpty() bool { return len(c.lines) == 0 }

// Mentions reports whether the file has a setting, even at its default.
func (c *Config) Mentions(setting string) bool { return c.lines[setting] != 0 }
