package reference_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/software/all"
)

const readme = "../../README.md"

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func read(t *testing.T, path string) string { return string(hosttest.Must(os.ReadFile(path))(t)) }

func docs(t *testing.T) []string { return hosttest.Must(filepath.Glob("../../docs/*.md"))(t) }

// anchorsOf names the headings of a page as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(docs(t), readme, "../../CHANGELOG.md", "../README.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s has a dead link: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(read(t, target)), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	for _, page := range docs(t) {
		if !strings.Contains(read(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("README.md does not list %s", page)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	var manual strings.Builder
	for _, page := range docs(t) {
		manual.WriteString(read(t, page))
	}
	for _, key := range all.Schema().Keys() {
		if !regexp.MustCompile("[`.{]" + key + "[`:}.]").MatchString(manual.String()) {
			t.Errorf("no page in docs/ names the setting %s", key)
		}
	}
}
