package render

import (
	"fmt"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

func writeLesson(p *page.Page, lesson *api.Lesson) {
	if lesson == nil {
		return
	}
	lines := []string{fmt.Sprintf("Seen before, %s, and no fix was measured.", human.Count(lesson.Times, "time"))}
	if len(lesson.Fixes) > 0 {
		lines[0] = fmt.Sprintf("Seen before, %s. Fixes by past outcome, best first:", human.Count(lesson.Times, "time"))
	}
	for n, fix := range lesson.Fixes {
		lines = append(lines, fmt.Sprintf("%d. %s %s: %s", n+1, fix.Action, fix.Target, fix.Tally()))
	}
	if lesson.Cause != "" {
		lines = append(lines, fmt.Sprintf("It looks like %s, and may still differ. Test the cause that was confirmed then (%s): %s",
			lesson.CauseFrom, lesson.Credit, lesson.Cause))
	}
	if lesson.Note != "" {
		lines = append(lines, "The owner's note: "+lesson.Note)
	}
	p.Fields("known", lines)
}

// writePlaybooks comes last in a diagnosis, where it is the first thing to be cut.
func writePlaybooks(p *page.Page, findings []api.Finding) {
	for _, finding := range findings {
		if lesson := finding.Lesson; lesson != nil && lesson.Playbook != "" {
			p.Section("Playbook for %s, from the skill %s:", finding.ID, lesson.Skill)
			for line := range strings.Lines(lesson.Playbook) {
				if strings.TrimSpace(line) != "" {
					p.Item("%s", line)
				}
			}
		}
	}
}
