package inspect

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/human"
)

// changedLines bounds the lines that are shown of one edit.
const changedLines = 30

// ReadConfig serves op.ReadConfig. It never opens a path that the caller names: that only picks among the files of a service.
func (i *Inspector) ReadConfig(ctx context.Context, query api.ConfigQuery) (api.Config, error) {
	if (query.Unit != "" && query.Container != "") || query.Unit+query.Container+query.File == "" {
		return api.Config{}, api.BadRequest.Errorf("name a unit or a container, or one of their config files")
	}
	if err := checkPath(query.File); err != nil {
		return api.Config{}, err
	}
	v := i.visit(ctx)
	r := configReader{visit: v, programs: all.Programs.Facts(), from: i.changeSources(ctx, v)}
	r.versions = &knowngood.Reader{Survey: v.Survey, Archive: i.from.Archive, Roots: i.from.Roots}
	var found api.Config
	var err error
	switch {
	case query.Container != "":
		found, err = r.ofContainer(ctx, query.Container)
	case query.Unit != "":
		found, err = r.ofUnit(ctx, query.Unit)
	default:
		found, err = r.withFile(ctx, query.File)
	}
	if err == nil {
		err = narrow(&found, query)
	}
	if query.File == "" && query.Contains == "" {
		r.leaveOutTables(found.Files)
	}
	found.Reading = v.reading()
	return found, cmp.Or(ctx.Err(), err)
}

type configReader struct {
	visit
	programs program.List
	from     changes.Sources
	versions *knowngood.Reader
}

func (r configReader) ofUnit(ctx context.Context, name string) (api.Config, error) {
	unit, err := r.existingUnit(ctx, name)
	if err != nil {
		return api.Config{}, err
	}
	facts := r.programs.OfUnit(r.Survey, unit)
	if facts == nil && !r.watches(unit) {
		return api.Config{}, api.Forbidden.Errorf("%s is not read: it is not watched, and runs no program that hermes-sre knows", unit.Name)
	}
	texts := r.versions.TextsOfUnit(unit.Name, facts != nil)
	if facts != nil && facts.Runs == program.Services {
		texts = append(texts, r.ofInstances(r.programs.InUnit(r.Survey, unit.Name))...)
	}
	return r.withChanges(unit.Name, unit.Name, texts), nil
}

func (r configReader) ofContainer(ctx context.Context, name string) (api.Config, error) {
	r.With(r.watchedContainers(ctx))
	var watched []string
	for _, c := range r.Containers {
		switch {
		case c.Selected && c.Name == name:
			texts := slices.Concat(r.ofInstances(r.programs.InContainer(r.Survey, c)), r.ofProject(c))
			return r.withChanges("container "+clean(name), knowngood.OfContainer(name), texts), nil
		case c.Selected:
			watched = append(watched, clean(c.Name))
		}
	}
	return api.Config{}, api.NotFound.Errorf("no container %q is watched; the watched ones are: %s",
		clean(name), cmp.Or(human.List(watched, 30), "none"))
}

// ofInstances reads the configs of running programs, each with no more than its own rights.
func (r configReader) ofInstances(instances []program.Instance) (texts []knowngood.Text) {
	for _, instance := range instances {
		if instance.Config != nil && len(instance.Processes) > 0 {
			main := instance.Processes[0]
			secrets := r.Secrets(main.Unit).With(r.ProcessSecrets(main.PID))
			texts = append(texts, knowngood.TextsOfProgram(instance.ConfigSource(r.Survey), secrets)...)
		}
	}
	return texts
}

// ofProject reads a container's Compose files. An image can bring labels of its own, so they must have a name of Compose's.
func (r configReader) ofProject(c host.Container) (texts []knowngood.Text) {
	for _, name := range c.ProjectFiles {
		text, ok := r.versions.TextOfFile(name, r.Secrets(""))
		if ok && strings.Contains(path.Base(text.Path), "compose") {
			texts = append(texts, text)
		}
	}
	return texts
}

// withFile finds the service that a file belongs to. A refusal is the same whether or not the file exists.
func (r configReader) withFile(ctx context.Context, file string) (api.Config, error) {
	for _, name := range r.services(ctx, r.from) {
		found, err := r.ofUnit(ctx, name)
		if err == nil && slices.ContainsFunc(found.Files, func(text knowngood.Text) bool { return isNamed(text, file) }) {
			return found, nil
		}
	}
	return api.Config{}, api.Forbidden.Errorf("%s is not among the config files of a recognised service; "+
		"name a unit or a container to see which are", clean(file))
}

func isNamed(text knowngood.Text, file string) bool {
	return text.Path == path.Clean(file) || text.Name == path.Clean(file)
}

// withChanges shows the changed lines only of the files that are shown themselves.
func (r configReader) withChanges(title, subject string, texts []knowngood.Text) api.Config {
	found := api.Config{Subject: title, Files: []knowngood.Text{}}
	for _, text := range texts {
		if !slices.ContainsFunc(found.Files, func(listed knowngood.Text) bool { return listed.Path == text.Path }) {
			found.Files = append(found.Files, text)
		}
	}
	slices.SortStableFunc(found.Files, func(a, b knowngood.Text) int { return b.Modified.Compare(a.Modified) })
	record := r.from.Archive.Record(subject)
	if record.Latest() != nil {
		found.RecordedSince = record.Versions[0].Since.UTC()
	}
	found.Changes = first(changes.InOrder(r.from.OnRecord(record, changedLines)), 0)
	for n, change := range found.Changes {
		if !slices.ContainsFunc(texts, func(text knowngood.Text) bool { return text.Path == change.File && text.Withheld == "" }) {
			found.Changes[n].Lines = nil
		}
	}
	return found
}

// leaveOutTables keeps the stock tables from crowding out a site's own config. Their edits are still among the changes.
func (r configReader) leaveOutTables(texts []knowngood.Text) {
	for n, text := range texts {
		isTable := func(facts *program.Facts) bool { return slices.Contains(facts.StockTables, path.Base(text.Path)) }
		if len(text.Lines) > 0 && slices.ContainsFunc(r.programs, isTable) {
			texts[n].Lines, texts[n].Withheld = nil, "it is a stock table, so name the file to see it"
		}
	}
}

func narrow(found *api.Config, query api.ConfigQuery) error {
	if query.File != "" {
		at := slices.IndexFunc(found.Files, func(text knowngood.Text) bool { return isNamed(text, query.File) })
		if at < 0 {
			return api.Forbidden.Errorf("%s is not among the config files of %s; leave out the file to see which are",
				clean(query.File), found.Subject)
		}
		text := found.Files[at]
		if text.Withheld != "" {
			return api.Forbidden.Errorf("%s is not shown: %s", text.Path, text.Withheld)
		}
		found.Files = []knowngood.Text{text}
		found.Changes = slices.DeleteFunc(found.Changes, func(change changes.Change) bool { return !isNamed(text, change.File) })
	}
	for n, text := range found.Files {
		found.Files[n].Lines = slices.DeleteFunc(text.Lines, func(line string) bool {
			return !strings.Contains(strings.ToLower(line), strings.ToLower(query.Contains))
		})
	}
	return nil
}
