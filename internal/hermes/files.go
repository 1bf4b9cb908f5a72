package hermes

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	hermessre "hermes-sre"
	"hermes-sre/internal/host/safefile"
)

const (
	recordFile = program + ".json"
	skillFile  = "SKILL.md"
)

// record is what an install did, so that the next can tell its own work from the user's.
type record struct {
	// Files holds the digest of each file as it was written, by its path in Hermes's directory.
	Files map[string]string `json:"files"`
	// Servers holds the command of each MCP server, which is empty for one that the user set up.
	Servers map[string]string `json:"servers"`
	// Hosts holds the other hosts by name. An earlier release filed each under the name of a server of its own.
	Hosts         map[string]Remote `json:"hosts,omitempty"`
	Hermes        string            `json:"hermes,omitempty"`
	LearnedSkills string            `json:"learned_skills,omitempty"`
	SetDiscovery  bool              `json:"set_discovery_timeout,omitempty"`
}

func (h Home) readRecord() (record, error) {
	var read record
	data, err := os.ReadFile(h.path(recordFile))
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("cannot read %s: %w; delete it and run `hermes-sre hermes install` again", h.path(recordFile), err)
	}
	if read.Files == nil {
		read.Files = map[string]string{}
	}
	if read.Servers == nil {
		read.Servers = map[string]string{}
	}
	if read.Hosts == nil {
		read.Hosts = map[string]Remote{}
	}
	maps.DeleteFunc(read.Files, func(name, _ string) bool { return !filepath.IsLocal(name) })
	return read, nil
}

func (r record) serverNames() []string { return slices.Sorted(maps.Keys(r.Servers)) }

func (r *run) writeRecord() error {
	data, err := json.MarshalIndent(r.record, "", "  ")
	if old, _ := os.ReadFile(r.home.path(recordFile)); err != nil || r.dryRun || string(old) == string(data)+"\n" {
		return err
	}
	return safefile.Write(r.home.path(recordFile), append(data, '\n'), 0o600)
}

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// shippedFiles holds every file of the skill pack by the path that it has, or will get, in Hermes's directory.
func (h Home) shippedFiles() (map[string][]byte, error) {
	files, installed := map[string][]byte{}, h.installedSkills()
	return files, fs.WalkDir(hermessre.Skills, ".", func(name string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() {
			return err
		}
		skill, inner, _ := strings.Cut(name, "/")
		// A second skill of the same name, in another category, would make Hermes refuse both.
		files[filepath.Join(cmp.Or(installed[skill], filepath.Join("skills", skill)), inner)], err = fs.ReadFile(hermessre.Skills, name)
		return err
	})
}

// installedSkills finds the directory of each skill, following links as Hermes does.
func (h Home) installedSkills() map[string]string {
	found, directories := map[string]string{}, []string{"skills"}
	const deepest = 4
	for range deepest {
		var next []string
		for _, directory := range directories {
			entries, _ := os.ReadDir(h.path(directory))
			for _, each := range entries {
				switch path := filepath.Join(directory, each.Name()); {
				case strings.HasPrefix(each.Name(), "."):
				case exists(h.path(path, skillFile)):
					found[each.Name()] = cmp.Or(found[each.Name()], path)
				default:
					next = append(next, path)
				}
			}
		}
		directories = next
	}
	return found
}

// syncFiles makes the files what is wanted, and removes the others that it once wrote. What the user changed stays.
func (r *run) syncFiles(wanted map[string][]byte) error {
	names := slices.Concat(slices.Collect(maps.Keys(wanted)), slices.Collect(maps.Keys(r.record.Files)))
	slices.Sort(names)
	edited := map[string]bool{}
	for _, name := range slices.Compact(names) {
		content, isWanted := wanted[name]
		old, err := os.ReadFile(r.home.path(name))
		absent := errors.Is(err, fs.ErrNotExist)
		switch {
		case err != nil && !absent:
			return err
		case absent && !isWanted:
			delete(r.record.Files, name)
		case absent:
			err = r.writeFile(Added, name, content)
		case r.isLinked(name):
			r.note(Kept, "%s, which is reached through a link", unitOf(name))
		case isWanted && digest(old) == digest(content):
			r.record.Files[name] = digest(content)
		case digest(old) != r.record.Files[name] && !isWanted:
			edited[unitOf(name)] = true
			r.note(Kept, "%s, which differs from what was installed", name)
		case digest(old) != r.record.Files[name]:
			r.note(Kept, "%s, which differs from what was installed; to get this release's, delete it and install again", name)
		case isWanted:
			err = r.writeFile(Updated, name, content)
		case edited[unitOf(name)]:
			err = r.removeFile(name, name)
		default:
			err = r.removeFile(name, unitOf(name))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// isLinked spots a skill that is really in a checkout of the user's.
func (r *run) isLinked(name string) bool {
	for ; strings.Contains(name, "/"); name = filepath.Dir(name) {
		if _, err := os.Readlink(r.home.path(name)); err == nil {
			return true
		}
	}
	return false
}

// unitOf names the skill or the script that a file is part of.
func unitOf(name string) string {
	if strings.HasPrefix(name, scriptsDirectory+"/") {
		return "the script " + filepath.Base(name)
	}
	return "the skill " + filepath.Base(strings.TrimSuffix(filepath.Dir(name), "/references"))
}

func (r *run) writeFile(change Change, name string, content []byte) error {
	r.note(change, "%s", unitOf(name))
	if r.dryRun {
		return nil
	}
	if err := safefile.Write(r.home.path(name), content, 0o644); err != nil {
		return err
	}
	r.record.Files[name] = digest(content)
	return nil
}

func (r *run) removeFile(name, called string) error {
	r.note(Removed, "%s", called)
	if r.dryRun {
		return nil
	}
	if err := os.Remove(r.home.path(name)); err != nil {
		return err
	}
	delete(r.record.Files, name)
	for directory := filepath.Dir(name); strings.Contains(directory, "/"); directory = filepath.Dir(directory) {
		_ = os.Remove(r.home.path(directory)) // it stays unless it is empty
	}
	return nil
}
