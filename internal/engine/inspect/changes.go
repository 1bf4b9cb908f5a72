package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/software/all"
)

// Changes serves op.Changes.
func (i *Inspector) Changes(ctx context.Context, query api.ChangeQuery) (api.Changes, error) {
	v := i.visit(ctx)
	since, err := v.since(query.SinceSeconds, 24*time.Hour)
	if err := cmp.Or(err, checkLimit(query.Limit)); err != nil {
		return api.Changes{}, err
	}
	from := i.changeSources(ctx, v)
	var units []string
	if query.Unit == "" {
		units = v.services(ctx, from)
		v.With(v.watchedContainers(ctx))
	} else {
		unit, err := v.existingUnit(ctx, query.Unit)
		if err != nil {
			return api.Changes{}, err
		}
		units = []string{unit.Name}
	}
	found := changes.InOrder(slices.Concat(from.Since(since, units), from.Deployments(since, units, all.Programs.Facts().CodeDirectories)))
	kept := first(found, query.Limit)
	return api.Changes{Reading: v.reading(), Since: since, Changes: kept, Omitted: len(found) - len(kept)}, ctx.Err()
}

func (i *Inspector) changeSources(ctx context.Context, v visit) changes.Sources {
	return changes.Sources{Machine: v.machine, Survey: v.Survey, Boots: i.from.Boots(ctx), Archive: i.from.Archive, Roots: i.from.Roots}
}

// services lists the units that run, have failed or are watched. One that is stopped is the very one whose changes matter.
func (v visit) services(ctx context.Context, from changes.Sources) []string {
	units := slices.Concat(from.Services(ctx), v.watchedUnits(ctx))
	slices.Sort(units)
	return slices.Compact(units)
}

func (v visit) watchedContainers(ctx context.Context) []host.Container {
	if len(v.cfg.WatchedContainers) == 0 {
		return nil
	}
	watched := host.Selection{Match: func(name string) bool { return config.MatchAny(v.cfg.WatchedContainers, name) }}
	containers, err := v.machine.Containers(v.cfg.ContainerSocket).List(ctx, watched)
	v.Saw("containers", err)
	return containers
}
