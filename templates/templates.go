// Package templates embeds the forms that the program fills in.
package templates

import "embed"

// Files holds every template, by its file name.
//
//go:embed *.tmpl dashboard
var Files embed.FS
