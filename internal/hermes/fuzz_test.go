package hermes

import "testing"

func FuzzEditingHermesSettings(f *testing.F) {
	for _, text := range []string{
		"", "\ufeff# mine\r\nmodel: a\r\n", "mcp_servers: {other: {command: x}}\nmodel: |\n  a\n", "mcp_servers:\n    sre:\n        command: old # why\n...\n",
		"a: &x {b: 1}\nmcp_servers: *x\n",
	} {
		f.Add(text, "/usr/bin/hermes-sre")
	}
	f.Fuzz(func(t *testing.T, text, command string) {
		d, err := parseDocument(text)
		if err != nil {
			return
		}
		model := meaning(d.get("model"))
		if err := d.set(scalar(command), "mcp_servers", "sre", "command"); err != nil {
			if d.text != text {
				t.Errorf("a refusal changed the text to %q", d.text)
			}
			return
		}
		again, err := parseDocument(d.text)
		if err != nil || meaning(again.get("mcp_servers", "sre", "command")) != meaning(scalar(command)) || meaning(again.get("model")) != model {
			t.Errorf("it became %q (%v)", d.text, err)
		}
	})
}
