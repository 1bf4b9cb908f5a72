package remediate

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// keptTail is how much of a truncated log is set aside: its end says why so much was logged.
const keptTail = 1 << 20

// TruncateLog empties a log that is still being written.
var TruncateLog = Action{
	Name:    incident.TruncateLog,
	Allow:   config.List{Key: "truncate_logs", Holds: config.Files},
	Permits: "may empty",
	Doc: Doc{
		Target: "A file",
		Does:   "Copies its last MiB to `tails/` in the state directory, then empties it",
		Never:  "Through a link; in a server's data directory; a file with several hard links; one that is not text",
	},
	Describe: "the file",
	Resolve:  resolveLogFile,
	Prepare:  prepareTruncateLog,
}

func resolveLogFile(v *View, step incident.Step) Target {
	file, t := v.existing(step, host.Regular, "regular file")
	target := Target{Step: t.Step, Refusal: t.Refusal}
	// A glob such as /srv/app/* is not meant to take the settings beside the logs.
	if !logs.IsLogName(path.Base(file.Path)) {
		target.ExactOnly = "a glob matches only a file that is named as a log is"
	}
	return target
}

func prepareTruncateLog(v *View, step incident.Step) Task {
	file, t := v.existing(step, host.Regular, "regular file")
	switch {
	case t.Refusal != nil:
		return t
	case file.Path != step.Target:
		return Refuse(step, "%s was replaced by a link", step.Target)
	case file.Links > 1:
		return Refuse(t.Step, "%s has several hard links, and such a file is never truncated", file.Path)
	case file.Size == 0:
		return Refuse(t.Step, "%s is empty already", file.Path)
	case !v.IsText(file):
		return Refuse(t.Step, "%s is not text, so it may be a database's, and is never truncated", file.Path)
	}
	if owner := v.Programs.DataOwner(v.Machine, path.Dir(file.Path)); owner != nil {
		return Refuse(t.Step, "%s is in the data directory of %s, where nothing is ever truncated", file.Path, owner.Name)
	}
	caution := ""
	if strings.HasSuffix(file.Path, "-json.log") {
		caution = ". Docker reserves this file for itself, and a running `docker logs -f` then shows nothing new"
	}
	t.Preview = PreviewOf("empty %s (%s), keeping its last %s aside. The rest of it is lost%s",
		file.Path, human.Bytes(file.Allocated), human.Bytes(min(file.Size, keptTail)), caution)
	t.Run = func(context.Context) (string, error) {
		kept, err := v.keepTail(file)
		if err != nil {
			return "", fmt.Errorf("its tail could not be set aside, so it was left alone: %w", err)
		}
		return fmt.Sprintf("emptied it (%s); its tail is in %s", human.Bytes(file.Allocated), kept), v.Machine.TruncateFile(file)
	}
	return t
}

func (v *View) keepTail(file host.File) (string, error) {
	content, err := v.Machine.Open(file.Path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	if content.File().ID != file.ID {
		return "", host.ErrChanged
	}
	tail, err := io.ReadAll(io.NewSectionReader(content, max(content.File().Size-keptTail, 0), keptTail))
	if err != nil {
		return "", err
	}
	return v.Keep(fmt.Sprintf("tails/%s-%s", v.Now().UTC().Format("20060102T150405.000Z"), path.Base(file.Path)), tail)
}
