package sim

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"hermes-sre/internal/host"
)

// Cache makes a service a Redis server with a maxmemory of 64 MiB, which each request writes to.
type Cache struct {
	service *Service
	info    host.CacheInfo
}

const (
	cacheLimit  = 64 * MiB
	bytesPerKey = KiB
	noEviction  = "noeviction"
)

// AsCache gives the service a maxmemory-policy, and a hundred keys in database 0.
func (s *Service) AsCache(policy string) *Cache {
	defer s.m.lock()()
	s.cache = &Cache{s, host.CacheInfo{Policy: policy, Keys: map[int]uint64{0: 100}}}
	if s.m.caches == nil {
		s.m.caches = map[string]*Cache{}
	}
	s.m.caches[s.Address()] = s.cache
	return s.cache
}

// Fill takes the server to its limit with keys in one database. Under noeviction it then refuses every request.
func (c *Cache) Fill(database int) {
	defer c.service.m.lock()()
	c.info.Keys[database] += (cacheLimit - c.used()) / bytesPerKey
}

// Keys counts the keys of a database.
func (c *Cache) Keys(database int) uint64 {
	defer c.service.m.lock()()
	return c.info.Keys[database]
}

func (c *Cache) used() (bytes uint64) {
	for _, keys := range c.info.Keys {
		bytes += keys * bytesPerKey
	}
	return bytes
}

// refuses takes one write.
func (c *Cache) refuses() bool {
	switch {
	case c == nil || c.used() < cacheLimit:
		return false
	case c.info.Policy != noEviction:
		c.info.Evicted++
		return false
	}
	c.info.Rejected++
	return true
}

type cacheAt struct {
	m       *Machine
	address string
}

func (a cacheAt) server() (*Cache, error) {
	if c := a.m.caches[a.address]; c != nil && c.service.running() {
		return c, nil
	}
	return nil, fmt.Errorf("dial tcp %s: connection refused", a.address)
}

func (a cacheAt) Info(context.Context) (host.CacheInfo, error) {
	defer a.m.lock()()
	c, err := a.server()
	if err := cmp.Or(a.m.sees(Redis), err); err != nil {
		return host.CacheInfo{}, err
	}
	info := c.info
	info.Memory, info.Keys = host.Usage{Used: c.used(), Limit: cacheLimit}, maps.Clone(info.Keys)
	return info, nil
}

func (a cacheAt) Flush(_ context.Context, database int) error {
	return a.m.actOn(Redis, "flush", fmt.Sprintf("%s/%d", a.address, database), func() error {
		c, err := a.server()
		if err == nil {
			delete(c.info.Keys, database)
		}
		return err
	})
}
