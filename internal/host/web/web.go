// Package web is what a web server's config says, in terms that are the same for every program: its sites, where each
// sends a request, and its access logs. It knows no program itself: the packages under software read the configs.
package web

import (
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// Server is one web server or proxy. Its text comes from a config, so it is untrusted.
type Server struct {
	// Program is its name, such as "nginx".
	Program string
	// Unit or Container is what it runs in. Both are empty for one that was started by hand.
	Unit, Container string
	Sites           []Site
	// MainFiles are the files with which its config begins.
	MainFiles []string
	// Files is the file tree as the server sees it. Every path of a site is one of these.
	Files host.Files
}

// Site is one virtual host, or one frontend.
type Site struct {
	Listens []Listen
	// Names are its host names, in lower case. One may be a glob, or "~" and a regular expression.
	Names []string
	// Routes are in the order in which they are tried.
	Routes []Route
	Logs   []AccessLog
	// Admin marks a site that only serves the server's own statistics or controls.
	Admin bool
	// Place is "file:line", or a file.
	Place string
}

// Listen is an address on which a site takes requests.
type Listen struct {
	// Address is as the server sees it. Its host is 0.0.0.0 or :: for any address.
	Address survey.Endpoint
	// Local is where this machine reaches it: on loopback for any address, and on the published port for a container.
	// It is empty if there is no such place.
	Local survey.Endpoint
	TLS   bool
	// Default marks the site that gets the requests whose host name no site has.
	Default bool
	// Opaque marks a listener that a plain HTTP request cannot probe: it relays raw TCP, or wants the PROXY protocol
	// or a client's certificate.
	Opaque bool
}

// Route says what a site does with some requests. It passes them to Upstreams, answers with Status, or serves Root.
type Route struct {
	// When lists what a request must meet.
	When []Condition
	// Backend is the name that the config gives the upstreams, if any.
	Backend   string
	Upstreams []Upstream
	// HostHeader is the host name that they are asked for: a name, UpstreamsName, or "" for the one that the client gave.
	HostHeader string
	// Strip is the start of the path that is replaced by Prefix, for the upstream or below Root.
	Strip, Prefix string
	// Root is the document root. With upstreams, it is where their scripts are.
	Root string
	// Index lists the files that stand for a directory. Fallback is the path, or the label, that is tried for a missing file.
	Index    []string
	Fallback string
	// Status is set if the server answers by itself. Redirect is then where it sends the client, if anywhere.
	Status   int
	Redirect string
	// Admin is set if the server answers with its own statistics or controls.
	Admin bool
	// Unknown is set if the config alone does not tell what happens, as when a script picks the upstream.
	Unknown bool
	// Timeout is how long the server waits for an upstream's answer.
	Timeout Limit
	Place   string
}

// UpstreamsName stands for the name of the backend, or else for the host of the upstream.
const UpstreamsName = "*"

// Upstream is one address to which a route passes requests.
type Upstream struct {
	// Name is what the config calls it, if anything.
	Name string
	// Address is as the server sees it.
	Address survey.Endpoint
	// Protocol is "http", "https", "fastcgi", "uwsgi", "tcp" or the like.
	Protocol string
	// Source is the address that the server connects from, if the config sets one.
	Source string
	// Backup marks one that gets requests only when the others are down.
	Backup bool
	Place  string
}

// Limit is a setting as a person would write it, such as "proxy_read_timeout" and "60s". Place is empty for a default.
type Limit struct{ Name, Value, Place string }
