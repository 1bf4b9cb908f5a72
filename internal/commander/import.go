package commander

import (
	"context"
	"runtime"
	"sync"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history"
	"hermes-sre/internal/importer"
)

// Unseen implements api.Keeper.
func (c *Commander) Unseen(ctx context.Context, fingerprints api.Fingerprints) (api.Fingerprints, error) {
	return within(ctx, func(ctx context.Context) (api.Fingerprints, error) {
		unseen, err := c.store.Unseen(ctx, fingerprints.Values)
		return api.Fingerprints{Values: unseen}, err
	})
}

// Import implements api.Keeper.
func (c *Commander) Import(ctx context.Context, request api.ImportRequest) (api.Imported, error) {
	return within(ctx, func(ctx context.Context) (api.Imported, error) {
		result := api.Imported{Refused: map[int]string{}}
		var arrivals []history.Arrival
		for n, err := range admitAll(request.Records, c.Config().HostName) {
			if err != nil {
				result.Refused[n] = err.Error()
			} else {
				arrivals = append(arrivals, history.Arrival(request.Records[n]))
			}
		}
		if len(arrivals) == 0 {
			return result, nil
		}
		unlock, err := c.store.Lock(ctx)
		if err != nil {
			return api.Imported{}, err
		}
		defer unlock()
		result.Added, result.Updated, err = c.store.Import(ctx, arrivals)
		return result, err
	})
}

// admitAll uses every core for the redaction, since the writing that follows can use only one.
func admitAll(records []api.ImportRecord, host string) []error {
	refusals, workers := make([]error, len(records)), runtime.GOMAXPROCS(0)
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for n := first; n < len(records); n += workers {
				refusals[n] = importer.Admit(records[n].Incident, host)
			}
		})
	}
	group.Wait()
	return refusals
}
