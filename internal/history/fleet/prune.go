package fleet

import (
	"context"
	"time"

	"hermes-sre/internal/history"
)

const (
	deletedAtOnce      = 1000
	withdrawalInterval = 30 * time.Second

	deleteRows = "DELETE FROM hermes_sre.incidents WHERE host = $1 AND uid = ANY($2)"
	// isDoubled picks a record that this host imported or inherited, and that its own host, or an earlier copier, also holds.
	isDoubled = `(imported OR origin <> host) AND ended_at IS NOT NULL AND EXISTS (
		SELECT FROM hermes_sre.incidents other
		WHERE other.uid = incidents.uid AND other.host <> $1 AND other.revision >= incidents.revision
			AND (other.host = incidents.origin AND NOT other.imported OR other.written_at < incidents.written_at))`
)

// prune deletes the rows that `history prune` has deleted on the host. Any other row that the history lacks stays,
// since it may be the only copy that is left.
func (c *copier) prune(ctx context.Context) (behind bool, err error) {
	var pruning history.Pruning
	if err := c.store.LoadFact(ctx, history.Pruned, &pruning); err != nil || pruning == c.pruned {
		return false, ofHistory(err)
	}
	if pruning != c.pruning {
		c.pruning, c.pruneAfter = pruning, ""
	}
	old, err := c.uids(ctx, "ended_at < $2 AND uid > $3 ORDER BY uid LIMIT $4", time.Unix(pruning.Cutoff, 0), c.pruneAfter, deletedAtOnce)
	if err != nil {
		return false, err
	} else if len(old) == 0 {
		c.pruned = pruning
		return false, nil
	}
	held, err := c.store.VersionsOf(ctx, old)
	if err != nil {
		return false, ofHistory(err)
	}
	if err := c.delete(ctx, missingFrom(held, old)); err != nil {
		return false, err
	}
	c.pruneAfter = old[len(old)-1]
	return true, nil
}

// withdraw deletes this host's copies of incidents that the fleet would otherwise count twice.
func (c *copier) withdraw(ctx context.Context) (behind bool, err error) {
	var doubled []string
	err = c.withdrawal.run(withdrawalInterval, func() (err error) {
		doubled, err = c.uids(ctx, isDoubled+" LIMIT $2", deletedAtOnce)
		return err
	})
	if err != nil || len(doubled) == 0 {
		return false, err
	}
	c.withdrawal = pace{}
	return true, c.delete(ctx, doubled)
}

func (c *copier) delete(ctx context.Context, uids []string) error {
	if len(uids) == 0 {
		return nil
	}
	return c.writeOne(ctx, deleteRows, c.host, uids)
}
