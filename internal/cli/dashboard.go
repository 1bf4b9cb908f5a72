package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/cli/dashboard"
	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/human"
)

// written is the result of `dashboard`.
type written struct {
	Path      string `json:"path"`
	Bytes     int    `json:"bytes"`
	Incidents int    `json:"incidents"`
	LeftOut   int    `json:"left_out"`
}

func newDashboardCommand(app *app) *cobra.Command {
	var (
		output string
		open   bool
		where  scope
	)
	command := &cobra.Command{
		Use: "dashboard", Short: "Write the history as one HTML file that needs no server", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			overview, err := ask(command.Context(), app, within(where, op.Overview, op.FleetOverview), api.Nothing{})
			if err != nil {
				return err
			}
			page, shown, err := dashboard.Render(overview)
			if err != nil {
				return err
			}
			if output == "-" {
				_, err := app.Stdout.Write(page)
				return err
			}
			result := written{Bytes: len(page), Incidents: shown, LeftOut: max(overview.Stats.Total-shown, 0)}
			result.Path, err = writePage(output, page)
			if err != nil {
				return fmt.Errorf("cannot write the dashboard: %w; name another file with --output", err)
			}
			if err := app.print(result, result.text(where)); err != nil || !open {
				return err
			}
			if os.Geteuid() == 0 {
				return fmt.Errorf("--open starts no browser as root; copy %s to where you can open it", result.Path)
			}
			if err := exec.Command("xdg-open", result.Path).Start(); err != nil {
				return fmt.Errorf("cannot start a browser (%w); open %s yourself", err, result.Path)
			}
			return nil
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, or with - to stdout (default ~/.hermes/dashboard.html)")
	command.Flags().BoolVar(&open, "open", false, "open it in a browser")
	where.addFleetFlag(command)
	return command
}

// writePage makes a private file, since the page quotes logs. One that is there keeps its mode, so that it can be served.
func writePage(output string, page []byte) (path string, err error) {
	path, err = pathOrHome(output, ".hermes/dashboard.html")
	if err != nil {
		return "", err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	mode := os.FileMode(0o600)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	} else if err == nil {
		mode = info.Mode().Perm()
	}
	return path, safefile.Write(path, page, mode)
}

func (w written) text(where scope) string {
	text := fmt.Sprintf("Wrote %s (%s, %s).", w.Path, human.Count(w.Incidents, "incident"), human.Bytes(w.Bytes))
	if w.LeftOut == 0 {
		return text
	}
	search := "hermes-sre history search"
	if where.inFleet() {
		search += " --fleet"
	}
	return text + fmt.Sprintf(" Its figures count all; its table leaves out %s, which `%s` finds.",
		human.Count(w.LeftOut, "older incident"), search)
}
