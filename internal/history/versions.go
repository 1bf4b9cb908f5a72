package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	// A page is the incidents whose numbers differ only in so many low bits.
	pageBits = 8
	// newest is how many incidents count as recent although they have ended.
	newest = 32
)

// Version identifies one state of an incident, so that a copy can be compared with it.
type Version struct {
	UID string
	// Stamp begins with the revision. The rest tells apart two histories that went separate ways from one backup,
	// and two imports of a record that has no revision.
	Stamp string
}

// RecentVersions returns those of the open, the newest and the spooled incidents. It is never nil.
func (s *Store) RecentVersions(ctx context.Context) ([]Version, error) {
	return s.versions(ctx, `number IN (SELECT number FROM incidents WHERE ended_at IS NULL
		UNION ALL SELECT * FROM (SELECT number FROM incidents ORDER BY number DESC LIMIT ?))`, newest)
}

// VersionsOf returns those of the uids that are stored, and those of the spooled incidents.
func (s *Store) VersionsOf(ctx context.Context, uids []string) ([]Version, error) {
	if len(uids) == 0 {
		return nil, nil
	}
	list, _ := json.Marshal(uids) // plain strings
	return s.versions(ctx, "uid IN (SELECT value FROM json_each(?))", string(list))
}

// PageVersions returns those of one page, and those of the spooled incidents.
func (s *Store) PageVersions(ctx context.Context, page int64) ([]Version, error) {
	return s.versions(ctx, "number >= ? AND number < ?", page<<pageBits, (page+1)<<pageBits)
}

func (s *Store) versions(ctx context.Context, where string, args ...any) ([]Version, error) {
	spooled, err := s.spooledIncidents()
	if err != nil {
		return nil, err
	}
	found := []Version{}
	err = s.read(ctx, func(db *sql.DB) error {
		spooled, err = unmerged(ctx, db, spooled)
		if err != nil {
			return err
		}
		return eachRow(ctx, db, func(row []byte) error {
			uid, stamp, _ := strings.Cut(string(row), " ")
			found = append(found, Version{uid, stamp})
			return nil
		}, "SELECT format('%s %d %s %d %d', uid, revision, status, ended_at, fingerprint) FROM incidents WHERE "+where, args...)
	})
	for _, i := range spooled {
		found = slices.DeleteFunc(found, func(v Version) bool { return v.UID == i.UID })
		found = append(found, Version{i.UID, fmt.Sprintf("%d spooled", i.Revision)})
	}
	return found, err
}

// PageChecksums returns, for each page that holds any incident, a text that changes when one of them does.
func (s *Store) PageChecksums(ctx context.Context) (checksums map[int64]string, err error) {
	err = s.read(ctx, func(db *sql.DB) error {
		return eachRow(ctx, db, func(object []byte) error { return json.Unmarshal(object, &checksums) },
			`SELECT json_group_object(CAST(page AS TEXT), checksum) FROM (
				SELECT number >> ? AS page,
					format('%d %s %!.0f %!.0f', count(*), max(uid), total(revision), total(fingerprint % 1000000007)) AS checksum
				FROM incidents GROUP BY page)`, pageBits)
	})
	return checksums, err
}
