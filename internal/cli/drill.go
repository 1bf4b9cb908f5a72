package cli

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/gym"
	"hermes-sre/internal/host"
	"hermes-sre/internal/mcp"
	"hermes-sre/internal/text/page"
)

// The default drill has a cause that lies two services behind its symptom.
const demoScenario, demoSeed = "failed-systemd-unit", 6

// phasePause lets a person at a terminal follow the phases.
const phasePause = 400 * time.Millisecond

func newDrillCommand(app *app) *cobra.Command {
	var seed uint64
	var serve bool
	var output string
	command := &cobra.Command{
		Use:   "drill [SCENARIO]",
		Short: "Watch one incident on a simulated machine, with no root, key or risk",
		Long: "Watch one incident on a simulated machine, with no root, key or risk. It reads no settings and no history.\n\n" +
			"Scenarios:\n" + scenarioTable(),
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), knownScenarios),
		RunE: func(command *cobra.Command, names []string) error {
			switch {
			case command.Flags().Changed("seed"):
			case len(names) == 0 && !serve:
				seed = demoSeed
			default:
				seed = rand.Uint64N(10_000)
			}
			scenario := scenariosNamed(append(names, demoScenario))[0]
			if !serve {
				return app.drill(command.Context(), scenario, seed, output)
			}
			// Whoever practises should not know what is coming.
			if len(names) == 0 {
				scenario = gym.Draw(seed)
			}
			engine, alert := gym.Practice(scenario, seed)
			app.notef("serving a simulated machine, seed %d. Alert: %s", seed, alert)
			ctx := api.WithCaller(command.Context(), api.Caller{Account: "drill", Via: "mcp"})
			return mcp.ServeStdio(ctx, engine, nil, version(), app.Stdin, app.Stdout)
		},
	}
	flags := command.Flags()
	flags.Uint64Var(&seed, "seed", 0, "the `NUMBER` that decides all that varies (default random, with a scenario or --mcp)")
	flags.BoolVar(&serve, "mcp", false, "serve the tools on stdio, for an MCP client to practise on the simulated machine")
	flags.StringVar(&output, "output", "", "the `DIR` for the post-mortem and the skill (default a new temporary one)")
	command.MarkFlagsMutuallyExclusive("mcp", "output")
	return command
}

func scenarioTable() string {
	var rows [][]string
	for _, scenario := range gym.Scenarios() {
		rows = append(rows, []string{scenario.Name, scenario.Summary})
	}
	var p page.Page
	p.Table(rows)
	return p.String()
}

func knownScenarios(_ *cobra.Command, names []string) error {
	for _, name := range names {
		if _, err := gym.Find(name); err != nil {
			return err
		}
	}
	return nil
}

// scenariosNamed takes names that knownScenarios has passed. No name means all.
func scenariosNamed(names []string) (scenarios []gym.Scenario) {
	if len(names) == 0 {
		return gym.Scenarios()
	}
	for n, name := range names {
		if scenario, _ := gym.Find(name); slices.Index(names, name) == n {
			scenarios = append(scenarios, scenario)
		}
	}
	return scenarios
}

func (a *app) drill(ctx context.Context, scenario gym.Scenario, seed uint64, directory string) error {
	d, err := gym.RunDrill(ctx, scenario, seed)
	if err != nil {
		return err
	}
	result := struct {
		gym.Drill
		PostmortemFile string `json:"postmortem,omitempty"`
		SkillFile      string `json:"skill,omitempty"`
	}{Drill: d}
	if d.Incident != nil && directory == "" {
		directory, err = os.MkdirTemp("", "hermes-sre-drill-")
	}
	if err == nil {
		result.PostmortemFile, err = writeUnlessEdited(d.Postmortem.Markdown, directory, fmt.Sprintf("postmortem-%s-%d.md", d.Scenario, seed))
	}
	if err == nil {
		result.SkillFile, err = writeUnlessEdited(d.Skill.Markdown, directory, fmt.Sprintf("skill-%s-%d.md", d.Scenario, seed))
	}
	if err != nil {
		return fmt.Errorf("%w; name another directory with --output", err)
	}
	if a.json {
		return a.print(result, "")
	}

	fmt.Fprintf(a.Stdout, "%s is simulated: nothing on this machine is touched. `drill %s --seed %d` plays it again.\n\n", d.Host, d.Scenario, seed)
	for _, phase := range d.Phases() {
		fmt.Fprint(a.Stdout, phase)
		if a.isColourful() {
			if err := (host.SystemClock{}).Sleep(ctx, phasePause); err != nil {
				return err
			}
		}
	}
	files := page.Page{LabelWidth: len("remediate")}
	files.Field("report", result.PostmortemFile)
	files.Field("skill", result.SkillFile)
	_, err = fmt.Fprint(a.Stdout, files.String())
	return err
}

// writeUnlessEdited writes a text that is not empty. It refuses to replace a file whose content differs.
func writeUnlessEdited(text, directory, name string) (path string, err error) {
	if text == "" {
		return "", nil
	}
	path = filepath.Join(directory, name)
	if old, err := os.ReadFile(path); err == nil && string(old) != text {
		return "", errors.New(path + " exists, and has been changed")
	}
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(text), 0o644)
}
