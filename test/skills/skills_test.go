package skills_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	hermessre "hermes-sre"
	"hermes-sre/internal/cli"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/software/all"
)

// pages holds the text of every file of the pack, by its path.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"*/*.md", "*/references/*"} {
		for _, name := range hosttest.Must(fs.Glob(hermessre.Skills, pattern))(t) {
			texts[name] = string(hosttest.Must(fs.ReadFile(hermessre.Skills, name))(t))
		}
	}
	return texts
}

func TestACopyOfTheDirectoryHoldsOnlySkills(t *testing.T) {
	for _, entry := range hosttest.Must(os.ReadDir("../../skills"))(t) {
		if _, err := fs.Stat(hermessre.Skills, entry.Name()+"/SKILL.md"); err != nil {
			t.Errorf("skills/%s is no skill", entry.Name())
		}
	}
}

func TestEachSkillStandsAlone(t *testing.T) {
	texts := pages(t)
	for name, text := range texts {
		directory, file, _ := strings.Cut(name, "/")
		if file != "SKILL.md" {
			if !strings.Contains(texts[directory+"/SKILL.md"], "`"+file+"`") {
				t.Errorf("%s is not named in its skill, so a tap leaves it behind", name)
			}
			continue
		}
		var front struct {
			Name, Description string
			Metadata          struct {
				Hermes struct {
					Related []string `yaml:"related_skills"`
				}
			}
		}
		if err := yaml.Unmarshal([]byte(strings.Split(text, "---\n")[1]), &front); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if front.Name != directory || !strings.HasPrefix(front.Description, "Use ") || len(front.Description) > 60 {
			t.Errorf("%s: want the folder's name and a description that says when to use it in 60 characters, got %+v", name, front)
		}
		for _, related := range front.Metadata.Hermes.Related {
			if texts[related+"/SKILL.md"] == "" {
				t.Errorf("%s is related to %s, which does not exist", name, related)
			}
		}
		for _, part := range []string{"when to stop", "proof", "`apply_fix", "## if the tools are missing", "`hermes-sre hermes install`"} {
			if !strings.Contains(strings.ToLower(text), part) {
				t.Errorf("%s lacks %q", name, part)
			}
		}
	}
}

// vocabulary is what a skill may name.
type vocabulary struct {
	t *testing.T
	// tools holds the choices of each argument of each tool.
	tools map[string]map[string]argument
	// words holds the names that the product declares.
	words []string
	pages map[string]string
}

type argument struct{ Enum []string }

func newVocabulary(t *testing.T) vocabulary {
	// Hermes's own tools. The live tests call cronjob as the skill says, and look for the others.
	v := vocabulary{t: t, pages: pages(t), tools: map[string]map[string]argument{
		"execute_code": {}, "memory": {}, "session_search": {}, "tool_search": {}, "delegate_task": {},
		"cronjob": {"action": {[]string{"create", "list", "update", "run", "pause"}}, "job_id": {}, "name": {}, "schedule": {}, "script": {}, "no_agent": {}, "deliver": {}, "skills": {}, "prompt": {}},
	}}
	// The tests of the tools hold these snapshots to what is served.
	for _, snapshot := range hosttest.Must(filepath.Glob("../../internal/mcp/testdata/*.json"))(t) {
		var tool struct {
			Name        string
			InputSchema struct{ Properties map[string]argument }
		}
		if err := json.Unmarshal(hosttest.Must(os.ReadFile(snapshot))(t), &tool); err != nil {
			t.Fatal(err)
		}
		v.tools[tool.Name] = tool.InputSchema.Properties
	}
	v.words = declaredWords()
	return v
}

// declaredWords lists the settings, actions, causes, checks and statuses.
func declaredWords() []string {
	words := all.Programs.Schema().Keys()
	for _, action := range all.Programs.Actions() {
		words = append(words, string(action.Name))
	}
	for _, kind := range all.Programs.Causes() {
		words = append(words, kind.Name)
	}
	for _, check := range checkup.All() {
		words = append(words, string(check))
	}
	for _, status := range incident.Statuses() {
		words = append(words, string(status))
	}
	return words
}

// hourlyJob is the name of the job that `hermes install` schedules.
const hourlyJob = "sre-hourly"

var (
	codeSpan   = regexp.MustCompile("`([^`]+)`")
	toolCall   = regexp.MustCompile(`(?s)^(\w+)\((.*)\)$`)
	assignment = regexp.MustCompile(`(\w+)=("[^"]*"|\w+)`)
	identifier = regexp.MustCompile(`^(?:mcp__sre__)?([a-z]+(?:_[a-z]+)+)(?:$|:)`)
	skillName  = regexp.MustCompile(`^sre-[a-z-]+$`)
)

// faults lists what a page names that does not exist.
func (v vocabulary) faults(page, text string) (faults []string) {
	for _, span := range codeSpan.FindAllStringSubmatch(text, -1) {
		code, exists := span[1], true
		switch call, word := toolCall.FindStringSubmatch(code), identifier.FindStringSubmatch(code); {
		case call != nil:
			exists = v.takes(call[1], call[2])
		case word != nil:
			_, isTool := v.tools[word[1]]
			exists = isTool || slices.Contains(v.words, word[1])
		case strings.HasPrefix(code, "hermes-sre "):
			exists = v.runs(strings.Fields(code)[1:])
		case strings.HasPrefix(code, "references/"):
			exists = v.pages[path.Join(path.Dir(page), code)] != ""
		case skillName.MatchString(code):
			exists = v.pages[code+"/SKILL.md"] != "" || code == hourlyJob
		}
		if !exists {
			faults = append(faults, code)
		}
	}
	return faults
}

func (v vocabulary) takes(tool, arguments string) bool {
	known, exists := v.tools[tool]
	for _, given := range assignment.FindAllStringSubmatch(arguments, -1) {
		argument, taken := known[given[1]]
		exists = exists && taken && (argument.Enum == nil || slices.Contains(argument.Enum, strings.Trim(given[2], `"`)))
	}
	return exists
}

// runs asks for the command's help, which reads its flags and does nothing. A mistyped command gets its parent's.
func (v vocabulary) runs(words []string) bool {
	var help bytes.Buffer
	if cli.Run(v.t.Context(), cli.Env{Args: append(slices.Clone(words), "--help"), Stdout: &help, Stderr: &help}) != 0 {
		return false
	}
	if end := slices.IndexFunc(words, func(word string) bool { return word[0] < 'a' }); end >= 0 {
		words = words[:end]
	}
	return strings.Contains(help.String(), strings.Join(append([]string{"Usage:\n  hermes-sre"}, words...), " ")+" ")
}

func TestSkillsNameOnlyWhatExists(t *testing.T) {
	v := newVocabulary(t)
	for page, text := range v.pages {
		if faults := v.faults(page, text); faults != nil {
			t.Errorf("%s names what does not exist: %q", page, faults)
		}
	}
	for _, wrong := range []string{
		"get_health", `get_logs(service="x")`, `get_logs(level="fatal")`, `fix_it(unit="x")`, "watched_service: [x]", "sre-fix",
		"hermes-sre repair", "hermes-sre history lst", "hermes-sre check --all", "references/none.md",
	} {
		if v.faults("sre-detect/SKILL.md", fmt.Sprintf("`%s`", wrong)) == nil {
			t.Errorf("%s would pass", wrong)
		}
	}
}
