// Package hermessre embeds the Hermes skill pack. It lies outside skills/, so that a copy of that directory holds only skills.
package hermessre

import (
	"embed"
	"io/fs"
)

//go:embed skills/sre-*
var files embed.FS

// Skills holds each skill in a directory of its name. Only a malformed path makes fs.Sub fail.
var Skills, _ = fs.Sub(files, "skills")
