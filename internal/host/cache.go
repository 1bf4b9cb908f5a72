package host

import "context"

// CacheAccess says which Redis server is meant.
type CacheAccess struct {
	Address      string // host:port
	User         string
	PasswordFile string
	TLS          bool
}

// Cache reads the figures of a Redis server, and never a key.
type Cache interface {
	Info(ctx context.Context) (CacheInfo, error)
}

// CacheActor changes a Redis server.
type CacheActor interface {
	// Flush empties one database.
	Flush(ctx context.Context, database int) error
}

// CacheInfo is the state of a Redis server. Its counters run from the server's start.
type CacheInfo struct {
	Memory  Usage  // against maxmemory
	Policy  string // maxmemory-policy
	Evicted uint64
	// Rejected counts the commands that were turned away for want of memory.
	Rejected   uint64
	SaveFailed bool
	Replica    bool
	Keys       map[int]uint64 // by database
}
