// Package platforms hands out the real clients for containers, Kubernetes, AWS and Redis.
package platforms

import (
	"sync"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/aws"
	"hermes-sre/internal/host/docker"
	"hermes-sre/internal/host/kubernetes"
	"hermes-sre/internal/host/redis"
)

// Clients implements host.Platforms and host.PlatformActors. The zero value is ready, and safe for concurrent use.
type Clients struct {
	engine  latest[string, docker.Engine]
	cluster latest[host.ClusterAccess, kubernetes.Cluster]
	account latest[host.CloudAccess, aws.Account]
}

// latest keeps one client, with its connections, until the settings ask for another.
type latest[Access comparable, Client any] struct {
	mu     sync.Mutex
	access Access
	client *Client
}

func (l *latest[Access, Client]) get(access Access, create func(Access) *Client) *Client {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil || l.access != access {
		l.access, l.client = access, create(access)
	}
	return l.client
}

// Containers implements host.Platforms.
func (c *Clients) Containers(socket string) host.Containers { return c.engine.get(socket, docker.New) }

// ContainerActor implements host.PlatformActors.
func (c *Clients) ContainerActor(socket string) host.ContainerActor {
	return c.engine.get(socket, docker.New)
}

// Cluster implements host.Platforms.
func (c *Clients) Cluster(access host.ClusterAccess) host.Cluster {
	return c.cluster.get(access, kubernetes.New)
}

// ClusterActor implements host.PlatformActors.
func (c *Clients) ClusterActor(access host.ClusterAccess) host.ClusterActor {
	return c.cluster.get(access, kubernetes.New)
}

// Cloud implements host.Platforms.
func (c *Clients) Cloud(access host.CloudAccess) host.Cloud { return c.account.get(access, aws.New) }

// CloudActor implements host.PlatformActors.
func (c *Clients) CloudActor(access host.CloudAccess) host.CloudActor {
	return c.account.get(access, aws.New)
}

// Cache implements host.Platforms.
func (*Clients) Cache(access host.CacheAccess) host.Cache { return redis.Server(access) }

// CacheActor implements host.PlatformActors.
func (*Clients) CacheActor(access host.CacheAccess) host.CacheActor { return redis.Server(access) }
