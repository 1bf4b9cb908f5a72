package gym

import (
	"io/fs"
	"path"
	"strings"
	"sync"

	"hermes-sre/internal/engine/learn"
	"hermes-sre/internal/history"
)

// skillsDirectory is where the skills would be, if the simulated machine were real.
const skillsDirectory = history.SimulatedDir + "/skills"

// memorySkillStore keeps learned skills in memory.
type memorySkillStore struct{ texts sync.Map }

func (*memorySkillStore) Open() error { return nil }

func (*memorySkillStore) Directory() string { return skillsDirectory }

func (*memorySkillStore) Path(name string) string {
	return path.Join(skillsDirectory, name, "SKILL.md")
}

func (s *memorySkillStore) EndingIn(suffix string) (names []string) {
	for key := range s.texts.Range {
		if name, _ := key.(string); strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
	}
	return names
}

func (s *memorySkillStore) Read(name string) (string, error) {
	if text, ok := s.texts.Load(name); ok {
		return text.(string), nil
	}
	return "", fs.ErrNotExist
}

func (s *memorySkillStore) Put(skill learn.Skill) (text string, edited bool, err error) {
	s.texts.Store(skill.Name, skill.Text)
	return skill.Text, false, nil
}

func (s *memorySkillStore) Rename(from, to string) error {
	if text, ok := s.texts.LoadAndDelete(from); ok {
		s.texts.Store(to, text)
	}
	return nil
}

func (*memorySkillStore) Notes(learn.Skill) string { return "" }
