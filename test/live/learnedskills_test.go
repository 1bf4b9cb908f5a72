//go:build live && long

package live

import (
	"strings"
	"testing"

	"hermes-sre/internal/engine/learn"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/all"
)

func TestHermesCallsEveryLearnedSkillSafe(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	agent, skills := h.AddHermes(), learn.SkillDirIn(h.shared)
	names := map[string]bool{}
	for _, kind := range all.Programs.Causes() {
		i := &incident.Incident{ID: "INC-1", Status: incident.Resolved}
		i.Root, i.Cause.Kind = "unit:"+strings.ReplaceAll(kind.Name, "_", "-")+".service", kind.Name
		var facts learn.Facts
		for _, program := range all.Programs {
			for _, remedy := range program.Remedies {
				if remedy.Prevents.Has(kind.Name) {
					setting := diagnose.Setting{Value: "0", File: "/etc/systemd/system/shop.service.d/override.conf", Subject: "/var/log/shop"}
					facts.Remedies = append(facts.Remedies, diagnose.CheckedRemedy{Remedy: remedy, Setting: setting, Read: true})
				}
			}
		}
		skill, err := learn.Draft([]*incident.Incident{i}, facts)
		if err == nil {
			_, _, err = skills.Put(skill)
		}
		if err != nil {
			t.Fatal(err)
		}
		names[skill.Name] = true
	}
	verdicts := agent.Shell(`cd; /mnt/in/hermes-venv/bin/python3 - <<'PY'
from pathlib import Path
from tools.skills_guard import scan_skill
for skill in Path("/mnt/in/skills").iterdir():
    result = scan_skill(skill)
    print(skill.name, result.verdict, [finding.pattern_id for finding in result.findings])
PY`)
	for name := range names {
		if !strings.Contains(verdicts, name+" safe ") {
			t.Fatalf("%s is not called safe:\n%s", name, verdicts)
		}
	}
}
