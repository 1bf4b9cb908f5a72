package install

import (
	"context"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hermes-sre/internal/api/socket"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host/jobreport"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/human"
)

// describePolicy is what a person agrees to with --yes.
func (p *Plan) describePolicy(settings *config.Config, writable []string) {
	list := func(lead string, entries []string) {
		if len(entries) > 0 {
			p.Policy = append(p.Policy, lead+" "+shown(entries))
		}
	}
	for _, action := range all.Actions() {
		list(action.Permission(settings), action.Allow.In(settings))
	}
	switch {
	case all.Schema().AllowsNothing(settings):
		p.Policy = append(p.Policy, "fixes nothing, as remediation_allowlist is empty")
	case settings.AutoRemediate:
		p.Policy = append(p.Policy, "makes those fixes unattended (auto_remediate is on)")
		list("but waits for approval of", settings.AskFirst)
	default:
		p.Policy = append(p.Policy, "waits for approval of every fix (auto_remediate is off)")
	}
	p.describeCommands(settings)
	list("shows the group "+socket.Group+" the logs in", settings.LogDirs)
	list("can write to files only in", append([]string{runtimeDir}, writable...))

	if settings.ApproveInChat {
		p.Policy = append(p.Policy, "takes approvals from root and from the group "+socket.Group+" (approve_in_chat is on)")
		p.note("With approve_in_chat, a model that has a terminal can approve any allow-listed fix by itself. To undo that, add --approve-in-chat=false.")
	} else {
		p.Policy = append(p.Policy, "takes approvals from root alone: sudo hermes-sre approve ID")
		p.note("To approve from a Hermes chat, add --approve-in-chat. The service cannot tell a person from a model in the same account, " +
			"so a model with a terminal could then approve any allow-listed fix by itself. The allow-list still holds.")
	}
}

// describeCommands shows each command of the owner's that the service would run outside its sandbox.
func (p *Plan) describeCommands(settings *config.Config) {
	for _, check := range settings.Checks {
		every := human.Duration(check.Every.Duration())
		p.Policy = append(p.Policy, fmt.Sprintf("runs the check %s every %s, as %s: %s", check.Name, every, check.Request().User, check.Command))
	}
	for _, runbook := range settings.Runbooks {
		if config.MatchAny(remediate.RunRunbook.Allow.In(settings), runbook.Name) {
			p.Policy = append(p.Policy, fmt.Sprintf("runs the runbook %s as %s: %s", runbook.Name, runbook.Request().User, runbook.Command))
		}
	}
	for _, job := range settings.Jobs {
		if job.IsReported() {
			p.Policy = append(p.Policy, fmt.Sprintf("takes reports of the job %s from %s, in %s", job.Name, job.Reporter(), jobreport.Spool))
		}
	}
}

// shown quotes an entry that could pass for two, or hide its neighbours on a terminal.
func shown(entries []string) string {
	words := slices.Clone(entries)
	for i, word := range words {
		if strings.ContainsFunc(word, func(r rune) bool { return r == ' ' || r == ',' || !unicode.IsPrint(r) }) {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, ", ")
}

func groupExists() bool {
	_, err := user.LookupGroup(socket.Group)
	return err == nil
}

// admit makes the group, and puts the account of Hermes in it. It reports whether the group is new.
func (p *Plan) admit(ctx context.Context, account string) (created bool, err error) {
	created = !groupExists()
	if created {
		p.command("groupadd", "--system", socket.Group)
	}
	if account == "" {
		p.note("No account is named for Hermes. Add --hermes-user NAME to let one read, diagnose and ask for fixes without root.")
		return created, nil
	}
	// Unlike this program, id knows the accounts of a directory service too.
	output, err := run(ctx, "id", "-Gn", "--", account)
	if output == "" {
		return false, fmt.Errorf("hermes.user is %q, which is no account here (%w); create it, or name another with --hermes-user", account, err)
	}
	groups := strings.Fields(output)
	if account == "root" {
		p.note("Hermes runs as root, so the service holds it to nothing. Give it an account of its own.")
		return created, nil
	}
	for _, group := range groups {
		if slices.Contains([]string{"docker", "lxd", "incus-admin", "disk"}, group) {
			p.note("%s is in the group %s, which is as good as root, so the service holds Hermes to nothing.", account, group)
		} else if slices.Contains([]string{"sudo", "wheel", "admin"}, group) {
			p.note("%s is in the group %s. If sudo asks it for no password, the service holds Hermes to nothing.", account, group)
		}
	}
	if !slices.Contains(groups, socket.Group) {
		p.command("gpasswd", "-a", account, socket.Group)
	}
	return created, nil
}
