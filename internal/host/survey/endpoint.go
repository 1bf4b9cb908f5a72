package survey

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

// Endpoint is something to connect to: "host:port", or "unix:" and a path.
type Endpoint string

const unixPrefix = "unix:"

// TCP names a host and a port.
func TCP(hostName string, port uint16) Endpoint {
	return Endpoint(net.JoinHostPort(hostName, strconv.Itoa(int(port))))
}

// Unix names a socket file. /var/run is /run everywhere.
func Unix(path string) Endpoint {
	if rest, ok := strings.CutPrefix(path, "/var/run/"); ok {
		path = "/run/" + rest
	}
	return Endpoint(unixPrefix + path)
}

// OfURL names where a URL leads, or returns "".
func OfURL(address string) Endpoint {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return ""
	}
	port := map[string]uint16{"http": 80, "https": 443}[parsed.Scheme]
	if given, ok := parsePort(parsed.Port()); ok {
		port = given
	}
	if port == 0 {
		return ""
	}
	return TCP(parsed.Hostname(), port)
}

// Path is empty unless the endpoint is a Unix socket.
func (e Endpoint) Path() string {
	if path, ok := strings.CutPrefix(string(e), unixPrefix); ok {
		return path
	}
	return ""
}

// Host is empty for a Unix socket.
func (e Endpoint) Host() string {
	if hostName, _, _ := net.SplitHostPort(string(e)); e.Path() == "" {
		return hostName
	}
	return ""
}

// Port is zero for a Unix socket.
func (e Endpoint) Port() uint16 {
	_, text, _ := net.SplitHostPort(string(e))
	port, _ := parsePort(text)
	return port
}

// Addr is invalid unless the host is an IP address.
func (e Endpoint) Addr() netip.Addr {
	address, _ := netip.ParseAddr(e.Host())
	return address.Unmap()
}

// SamePlace reports whether two local endpoints share a port or a socket file.
func (e Endpoint) SamePlace(other Endpoint) bool {
	return e.Port() == other.Port() && e.Path() == other.Path()
}

func parsePort(text string) (uint16, bool) {
	port, err := strconv.ParseUint(text, 10, 16)
	return uint16(port), err == nil && port > 0
}

const hostPattern = `\[[0-9a-fA-F:]+\]|(?:\d{1,3}\.){3}\d{1,3}|[a-zA-Z][\w-]*(?:\.[a-zA-Z][\w-]*)*`

var (
	// 127.0.0.1:6379, [::1]:80, db.internal:5432
	hostColonPort = lazyregexp.New(`(` + hostPattern + `):(\d{2,5})\b`)
	// ("127.0.0.1", 6379), host='db', port=5432, server at "db" (10.0.0.5), port 5432
	hostThenPort = lazyregexp.New(`["'](` + hostPattern + `)["'](?:,\s*|(?: \([^)]*\))?,? port[ =]["']?)(\d{2,5})\b`)
	urlPattern   = lazyregexp.New(`\b[a-z][a-z0-9+]*://(?:[^\s/@"']*@)?(` + hostPattern + `)(:\d{2,5})?`)
	socketFile   = lazyregexp.New(`unix:(?://)?(/[\w./@-]+)|(/[\w./@-]*(?:\.sock(?:et)?|\.s\.PGSQL\.\d+))\b`)
	// What nginx says about the request that it received, as against the one that it made.
	aboutTheCaller = lazyregexp.New(`\b(?:client|server|host|referrer|request): (?:"[^"]*"|[^,]*)`)
	sourceFile     = lazyregexp.New(`\.(?:py|go|js|mjs|cjs|ts|java|kt|rb|php|c|cc|cpp|h|rs|conf|cfg|ini|ya?ml|toml|json|sh|service)$`)
)

// EndpointsIn finds the addresses in a line of a log, a config file or a command line.
func EndpointsIn(line string) []Endpoint {
	line = aboutTheCaller.ReplaceAllString(line, "")
	var found []Endpoint
	add := func(endpoint Endpoint) {
		if endpoint != "" && !slices.Contains(found, endpoint) {
			found = append(found, endpoint)
		}
	}
	addTCP := func(hostName, portText string) {
		if port, ok := parsePort(portText); ok {
			add(TCP(strings.Trim(hostName, "[]"), port))
		}
	}
	for _, match := range socketFile.FindAllStringSubmatch(line, -1) {
		add(Unix(match[1] + match[2]))
	}
	for _, match := range urlPattern.FindAllStringSubmatch(line, -1) {
		if match[1] != "unix" {
			add(OfURL(match[0]))
		}
	}
	for _, match := range hostColonPort.FindAllStringSubmatch(line, -1) {
		// A bare word before a number is more often a label, and a source file is followed by its line.
		if name := match[1]; name == "localhost" || (strings.ContainsAny(name, ".[") && !sourceFile.MatchString(name)) {
			addTCP(name, match[2])
		}
	}
	for _, match := range hostThenPort.FindAllStringSubmatch(line, -1) {
		if name := match[1]; name == "localhost" || strings.Contains(name, ".") || strings.Contains(match[0], "port") {
			addTCP(name, match[2])
		}
	}
	return found
}

var (
	bareNumber = lazyregexp.New(`[\w.]+`)
	pathInText = lazyregexp.New(`(?:^|[\s"'=(:,])(/[\w.@+~-][\w./@+~-]*)`)
)

// PortsIn lists the numbers in a line that stand alone and could be ports.
func PortsIn(line string) []uint16 {
	var ports []uint16
	for _, word := range bareNumber.FindAllString(line, -1) {
		if port, ok := parsePort(word); ok && port >= 20 {
			ports = append(ports, port)
		}
	}
	return ports
}

// PathsIn lists the absolute paths in a line.
func PathsIn(line string) []string {
	var paths []string
	for _, match := range pathInText.FindAllStringSubmatch(aboutTheCaller.ReplaceAllString(line, ""), -1) {
		paths = append(paths, strings.TrimRight(match[1], "."))
	}
	return paths
}
