package knowngood

import (
	"strings"
	"testing"

	"hermes-sre/internal/text/redact"
)

const hidden = "hunter"

// A secret stays masked whatever stands above it, and whatever comment follows its name.
func FuzzSecretsInAConfig(f *testing.F) {
	f.Add("server {\r\n\tlisten 80;\n", "")
	f.Add("environment:\n- A=1\nb: \x1b[2J\xff", " # rotated yearly")
	f.Fuzz(func(t *testing.T, above, comment string) {
		isComment := comment == "" || strings.HasPrefix(comment, " #") && !strings.Contains(comment, "\n")
		if !isComment || strings.Contains(redact.Printable(above+"\n"+comment), hidden) {
			return
		}
		for _, form := range []string{
			"requirepass %", "env[DSN] = %", "password: |#\n  %", "password: >+#\n  %", "password: |2#\n  %",
			"secrets:#\n  db: %", "passwords:#\n- %", "environment:#\n- DSN=%",
		} {
			after := above + "\nend\n" + strings.NewReplacer("%", hidden, "#", comment).Replace(form)
			d := Difference{Before: &Entry{}, After: &Entry{}, Lines: changedLines(comment+"\nend\n", after, redact.Secrets{})}
			shown := d.Brief() + strings.Join(d.Diff(len(d.Lines)), "\n")
			if len(d.Lines) == 0 || strings.Contains(shown, hidden) || redact.Printable(shown) != shown {
				t.Errorf("%q shows as %q", after, shown)
			}
		}
	})
}

// The archive keeps no variable of a unit file, and a revert puts back the very same bytes or nothing.
func FuzzMaskedUnit(f *testing.F) {
	f.Add("[Service]\nExecStart=/bin/shop\n#Environment=A=1 \\\n# B=2\nEnvironment=\"C=3 4\"")
	f.Fuzz(func(t *testing.T, above string) {
		if strings.Contains(above, hidden) {
			return
		}
		for _, joint := range []string{" ", " \\\n", " \\\r\n", " \\\n# and the database\n"} {
			text := above + "\n\nEnvironment=A=1" + joint + "DSN=" + hidden + "\n"
			var h hasher
			masked, _ := h.maskUnit([]byte(text))
			if strings.Contains(string(masked), hidden) || strings.Count(string(masked), "\n") != strings.Count(text, "\n") {
				t.Errorf("%q is kept as %q", text, masked)
			}
			if back, ok := h.unmaskUnit(masked, []byte(text)); ok && string(back) != text {
				t.Errorf("%q comes back as %q", text, back)
			}
		}
	})
}
