// Package skills embeds the Hermes skill pack. Hermes lists only the folders of a tap, so it passes over this file.
package skills

import "embed"

// Files holds each skill in a folder of its name.
//
//go:embed sre-*
var Files embed.FS
