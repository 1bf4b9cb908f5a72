package redis_test

import (
	"testing"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/redis"
	"hermes-sre/internal/software/softwaretest"
)

func TestWarnings(t *testing.T) {
	site := newSite(t, replies{"INFO": info("used_memory:800 maxmemory:1000 connected_clients:7 maxclients:10")})
	site.CheckWarning("maxmemory in use", 80, "uses 80% of its maxmemory")
	site.CheckWarning("maxclients in use", 70, "has 7 of at most 10 clients")
}

func TestRemedies(t *testing.T) {
	siteOf := func(t *testing.T, state string) *softwaretest.Site {
		return newSite(t, replies{"INFO": info(state)})
	}
	for _, remedy := range []softwaretest.Remedy{
		{Fault: redis.CacheFull, Name: "maxmemory", Open: "maxmemory:1000", Done: "maxmemory:2000"},
		{Fault: redis.CacheFull, Name: "maxmemory", Open: "maxmemory:1000", Done: "maxmemory:1000 maxmemory_policy:allkeys-lru"},
		{Fault: redis.CacheEvicting, Name: "maxmemory", Open: "maxmemory:1000 maxmemory_policy:allkeys-lru", Done: "maxmemory:2000"},
		{Fault: redis.CacheEvicting, Name: "maxmemory", Open: "maxmemory:1000", Done: "maxmemory:0"},
		{Fault: cause.OOMKilled, Name: "maxmemory", Open: "maxmemory:0", Done: "maxmemory:1000"},
	} {
		softwaretest.CheckRemedy(t, remedy, siteOf)
	}
}
