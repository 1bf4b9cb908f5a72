package learn

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	skillFile = "SKILL.md"
	// partsFile holds the passages as they were last written, which tells them from a person's words.
	partsFile = ".written.json"
	// largestSkill is Hermes's own limit.
	largestSkill = 100_000
)

// SkillDir is the directory of learned skills.
type SkillDir string

// SkillDirIn names the directory of skills in a state directory.
func SkillDirIn(stateDir string) SkillDir { return SkillDir(filepath.Join(stateDir, "skills")) }

// Open makes the directory, readable by Hermes's user. Others may pass through the state directory, and not list it.
func (s SkillDir) Open() error {
	stateDir := filepath.Dir(string(s))
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	info, err := os.Stat(stateDir)
	if err == nil && os.Geteuid() == 0 && info.Mode()&0o011 != 0o011 {
		err = os.Chmod(stateDir, info.Mode()|0o011)
	}
	return errors.Join(err, os.Chmod(string(s), 0o755))
}

// Directory is its path.
func (s SkillDir) Directory() string { return string(s) }

// Path names a skill's file.
func (s SkillDir) Path(name string) string { return filepath.Join(string(s), name, skillFile) }

// EndingIn lists the skills whose names have the suffix.
func (s SkillDir) EndingIn(suffix string) []string {
	names, _ := fs.Glob(os.DirFS(string(s)), "prevent-*"+suffix) // the pattern is well formed
	return names
}

// Read returns a skill as it stands, with any edits.
func (s SkillDir) Read(name string) (string, error) {
	text, err := s.read(filepath.Join(name, skillFile))
	if err == nil && (!utf8.Valid(text) || slices.Contains(text, 0)) {
		err = fmt.Errorf("%s is not UTF-8 text, so Hermes cannot read it; save it as UTF-8", s.Path(name))
	}
	return string(text), err
}

// read follows no link out of the directory, since root shows what it reads to Hermes's user.
func (s SkillDir) read(name string) ([]byte, error) {
	file, err := os.OpenInRoot(string(s), name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, largestSkill+1))
	if len(text) > largestSkill {
		err = fmt.Errorf("%s is too long for Hermes; shorten it to %d bytes", file.Name(), largestSkill)
	}
	return text, err
}

// Put writes a new skill, or updates those passages of an old one that still read as they were written.
// It returns the text, and whether a person's words are in it. The caller holds the store's lock.
func (s SkillDir) Put(skill Skill) (text string, edited bool, err error) {
	old, err := s.Read(skill.Name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", false, err
	}
	text, written := skill.Text, skill.Parts
	if strings.TrimSpace(old) != "" {
		written = s.written(skill.Name)
		text, written = merge(upgrade(old, written, skill.Parts), written, skill.Parts)
	}
	directory := filepath.Dir(s.Path(skill.Name))
	if err := s.Open(); err != nil {
		return "", false, err
	}
	if text != old {
		// The service's umask would hide the directory.
		if err := errors.Join(safefile.Write(s.Path(skill.Name), []byte(text), 0o644), os.Chmod(directory, 0o755)); err != nil {
			return "", false, err
		}
	}
	data, _ := json.Marshal(written) // plain strings
	return text, !slices.Equal(strings.Fields(text), strings.Fields(skill.Text)), safefile.Write(filepath.Join(directory, partsFile), data, 0o644)
}

// written returns the passages of a skill as they were last written. Without that record, every passage counts as a person's.
func (s SkillDir) written(name string) map[string]string {
	passages := map[string]string{}
	if data, err := s.read(filepath.Join(name, partsFile)); err != nil || json.Unmarshal(data, &passages) != nil || passages == nil {
		return map[string]string{}
	}
	return passages
}

// Rename moves a skill with all its files. The caller holds the store's lock.
func (s SkillDir) Rename(from, to string) error {
	return os.Rename(filepath.Join(string(s), from), filepath.Join(string(s), to))
}

// Notes returns the lines that a person has added to the skill, or has changed.
func (s SkillDir) Notes(skill Skill) string {
	text, err := s.Read(skill.Name)
	written := s.written(skill.Name)
	if err != nil || len(written) == 0 {
		return ""
	}
	body := firstChecks.ReplaceAllString(Playbook(text)+"\n", "")
	var notes []string
	for line := range strings.Lines(without(body, append(slices.Collect(maps.Values(written)), skill.Text)...)) {
		if note := strings.Trim(line, "-* \t\r\n"); note != "" && !strings.HasPrefix(note, "#") {
			notes = append(notes, note)
		}
	}
	return strings.Join(notes, " ")
}

var frontMatter = lazyregexp.New(`(?s)\A\x{feff}?\s*---.*?\n---[ \t]*\r?\n`)

// Playbook is the body of a skill.
func Playbook(text string) string { return strings.TrimSpace(frontMatter.ReplaceAllString(text, "")) }
