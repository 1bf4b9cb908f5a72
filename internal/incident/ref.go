package incident

import "strings"

// Ref names an incident in a fleet, where every host has an INC-1.
func Ref(host, id string) string { return host + "/" + id }

// SplitRef takes a Ref apart. The host is empty for a bare id or a uid.
func SplitRef(ref string) (host, id string) {
	ref = strings.TrimSpace(ref)
	at := strings.LastIndexByte(ref, '/')
	return ref[:max(at, 0)], ref[at+1:]
}
