package learn

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzMergeKeepsAPersonsWords(f *testing.F) {
	f.Add("Ask the DBA first.\r\n", "- restart (a+b) once", "- restart twice\n- then check")
	f.Fuzz(func(t *testing.T, note, written, fresh string) {
		const own = "\u2603" // marks the lines that only a person wrote
		if !utf8.ValidString(note) || !utf8.ValidString(written) || !utf8.ValidString(fresh) || strings.Contains(written+fresh, own) {
			return
		}
		note = own + strings.ReplaceAll(note, "\n", "\n"+own) + "\n"
		text, _ := merge(note+written+"\n"+note, map[string]string{"steps": written}, map[string]string{"steps": fresh})
		if !strings.HasPrefix(text, note) || !strings.HasSuffix(text, note) {
			t.Errorf("the note is not whole in %q", text)
		}
	})
}

// Wherever its owner writes in a skill of the first release, the words outlast the upgrade and are quoted as the owner's note.
func FuzzOwnersNote(f *testing.F) {
	f.Add("Call Sam.\n## Warning signs", uint8(3), false)
	f.Add("---\n- it is down", uint8(200), true)
	const head, body = "---\nname: a\n---\n", "## Warning signs\n\n- it is down\n- it is slow\n\n## Lasting remedy\n\nNone.\n"
	dir := SkillDir(f.TempDir())
	directory := filepath.Dir(dir.Path("a"))
	f.Fuzz(func(t *testing.T, words string, at uint8, crlf bool) {
		const own = "\u2603"
		if !utf8.ValidString(words) || strings.ContainsRune(words, 0) || len(words) > largestSkill/10 {
			return
		}
		note := own + strings.ReplaceAll(words, "\n", own+"\n"+own) + own + "\n"
		lines := slices.Collect(strings.Lines(body))
		old := head + strings.Join(slices.Insert(lines, min(int(at), len(lines)), note), "")
		want := strings.ReplaceAll(strings.TrimSpace(note), "\n", " ")
		if crlf {
			old, note = strings.ReplaceAll(old, "\n", "\r\n"), strings.ReplaceAll(note, "\n", "\r\n")
		}
		written := map[string]string{"signs": "- it is down\n- it is slow"}
		fresh := map[string]string{"signs": "- it is down\n- it loops", "happened": "- INC-1", "never": "- A restart"}
		text, written := merge(upgrade(old, written, fresh), written, fresh)
		if again, _ := merge(text, written, fresh); again != text || !strings.Contains(text, note) || !strings.Contains(text, "- it loops") {
			t.Errorf("it became %q, and then %q", text, again)
		}

		record, _ := json.Marshal(written)
		err := errors.Join(os.MkdirAll(directory, 0o700),
			os.WriteFile(dir.Path("a"), []byte(text), 0o600), os.WriteFile(filepath.Join(directory, partsFile), record, 0o600))
		if got := dir.Notes(Skill{Name: "a", Text: head + body}); err != nil || got != want {
			t.Errorf("the note is %q, want %q (%v)", got, want, err)
		}
	})
}
