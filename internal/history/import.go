package history

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"hermes-sre/internal/incident"
)

// highestKept is the highest number that an import may keep. A higher one would use up the ids.
const highestKept = 100_000_000

// Arrival is an ended incident, marked as imported. With an id, it keeps that id if it is free.
type Arrival struct {
	Incident *incident.Incident
	// Fingerprint identifies the text that it was read from.
	Fingerprint int64
}

// Unseen returns the fingerprints that no stored incident came with.
func (s *Store) Unseen(ctx context.Context, fingerprints []int64) ([]int64, error) {
	list, err := json.Marshal(fingerprints)
	if err != nil {
		return nil, err
	}
	unseen := fingerprints
	err = s.read(ctx, func(db *sql.DB) error {
		unseen = nil
		return eachRow(ctx, db, func(list []byte) error { return json.Unmarshal(list, &unseen) },
			"SELECT json_group_array(value) FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM incidents WHERE fingerprint = value)", string(list))
	})
	return unseen, err
}

// Import stores all of the arrivals or none. It never changes an incident that was recorded here. The caller holds the lock.
func (s *Store) Import(ctx context.Context, arrivals []Arrival) (added, updated int, err error) {
	// The driver starts a goroutine for each statement whose context can end, and a batch is over in a moment.
	ctx = context.WithoutCancel(ctx)
	err = s.mergeAnd(ctx, func(tx *sql.Tx) error {
		w := newWriter(tx)
		last, err := lastNumber(ctx, tx)
		if err != nil {
			return err
		}
		if last == 0 {
			last = s.lastReported()
		}
		for _, arrival := range arrivals {
			i := arrival.Incident
			stored, err := w.stored(ctx, i.UID)
			if err != nil {
				return err
			}
			if stored == nil {
				added++
				err = w.number(ctx, i, &last)
			} else if i = newerCopy(stored, i); i != nil {
				updated++
			}
			switch {
			case err != nil:
			case i == nil:
				err = w.exec(ctx, "UPDATE incidents SET fingerprint = ? WHERE uid = ?", arrival.Fingerprint, stored.UID)
			default:
				err = w.put(ctx, i, stored, &arrival.Fingerprint)
			}
			if err != nil {
				return err
			}
		}
		return w.index(ctx)
	})
	if err != nil {
		return 0, 0, fmt.Errorf("cannot import into the history in %s: %w", s.stateDir, err)
	}
	return added, updated, nil
}

// number gives a new arrival its id.
func (w *writer) number(ctx context.Context, i *incident.Incident, last *int64) (err error) {
	number := numberOf(i)
	var taken bool
	if number > 0 && number <= *last {
		taken, err = w.scan(ctx, "SELECT 1 FROM incidents WHERE number = ?", number, new(int))
	}
	if taken || number <= 0 || number > highestKept {
		number, i.Imported.FormerID = *last+1, cmp.Or(i.Imported.FormerID, i.ID)
	}
	i.ID, *last = incident.FormatID(number), max(*last, number)
	return err
}

// newerCopy returns what should take the place of a stored incident, or nil.
func newerCopy(stored, arrived *incident.Incident) *incident.Incident {
	switch {
	case stored.Imported == nil:
		return nil
	case arrived.Revision > stored.Revision:
		arrived.ID, arrived.Imported.FormerID = stored.ID, stored.Imported.FormerID
		return arrived
	case arrived.Revision == 0 && arrived.Imported.Report != "" && arrived.Imported.Report != stored.Imported.Report:
		// Only a file of the predecessor's has no revision. Its report was edited, or has turned up since.
		changed, origin := *stored, *stored.Imported
		origin.Report, changed.Imported = arrived.Imported.Report, &origin
		return &changed
	}
	return nil
}
