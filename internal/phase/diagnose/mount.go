package diagnose

import (
	"fmt"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// noRoom is the share, in percent, at which writes fail whatever the threshold says.
const noRoom = 98

func fullness(mount host.Mount) float64 { return max(mount.Bytes.Percent(), mount.Inodes.Percent()) }

// ceiling is the share, in percent, that a file system must be brought below.
func (s *scene) ceiling(mount host.Mount) float64 {
	return min(detect.DiskThreshold(s.Config, mount), noRoom)
}

func (s *scene) isFull(mount host.Mount) bool {
	return !mount.ReadOnly && fullness(mount) >= s.ceiling(mount)
}

func (s *scene) mountAt(at visit) host.Mount {
	mount, _ := host.MountOf(s.Poll.Mounts, at.to.id)
	return mount
}

func stuckMount(s *scene, at visit) *candidate {
	mount := s.mountAt(at)
	if !mount.Stuck {
		return nil
	}
	return &candidate{
		kind: cause.MountStuck, category: incident.Disk, grade: confirmed, remedy: ioRemedy,
		summary:  fmt.Sprintf("The %s mount %s (%s) is hung: it does not answer, and whatever touches it gets stuck", mount.Type, mount.Path, mount.Source),
		evidence: []fact{{"disks", "statfs on " + mount.Path + " has not returned"}},
	}
}

var saysDeviceError = lazyregexp.New(`(?i)I/O error|aborting journal|remounting filesystem read-only|-fs error|forced readonly|corruption|shutting down filesystem`)

// readOnlyMount has no plan: the kernel does this to protect the data, and remounting would undo that.
func readOnlyMount(s *scene, at visit) *candidate {
	mount := s.mountAt(at)
	if !mount.ReadOnly {
		return nil
	}
	found := &candidate{
		kind: cause.ReadOnlyMount, category: incident.Disk, grade: confirmed,
		summary:  fmt.Sprintf("The file system %s (%s) is read-only", mount.Path, mount.Source),
		evidence: []fact{{"disks", mount.Path + " refuses writes"}},
		remedy:   "Check the storage and run fsck offline. Do not remount it writable before the cause is known.",
	}
	if line, ok := newest(s.KernelLines(s.Now().Add(-24*time.Hour)), saysDeviceError); ok {
		found.summary += ", and the kernel reports " + quote(line)
		found.evidence = append(found.evidence, factOf(line))
	}
	return found
}

// poolFull explains a ZFS pool that is filled by more than the files of this mount. Deleting those might free nothing,
// since a snapshot keeps them.
func poolFull(mount host.Mount) *candidate {
	pool := mount.Pool
	return &candidate{
		kind: cause.DiskData, culprit: "ZFS pool " + pool.Name, category: incident.Disk, grade: likely,
		summary: fmt.Sprintf("The ZFS pool %s is %.0f%% full: the files in %s take %s, and snapshots, volumes or other datasets take %s",
			pool.Name, mount.Bytes.Percent(), mount.Path, human.Bytes(pool.OwnBytes), human.Bytes(mount.Bytes.Used-pool.OwnBytes)),
		remedy: fmt.Sprintf("See what holds the space with `zfs list -r -o space %s`. Destroy old snapshots, or add storage.", pool.Name),
	}
}
