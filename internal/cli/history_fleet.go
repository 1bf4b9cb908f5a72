package cli

import (
	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
)

// scope says whose history a report covers: this host's, the fleet's, or that of one host in the fleet.
type scope struct {
	fleet bool
	host  string
}

func (s *scope) addFleetFlag(command *cobra.Command) {
	command.Flags().BoolVar(&s.fleet, "fleet", false, "cover every host of the fleet")
}

func (s *scope) addFlags(command *cobra.Command) {
	s.addFleetFlag(command)
	command.Flags().StringVar(&s.host, "host", "", "read the fleet's history of the host `NAME`")
}

func (s scope) inFleet() bool { return s.fleet || s.host != "" }

// within chooses between an operation and its namesake for the fleet.
func within[Request, Answer any](s scope, local, fleet api.Op[Request, Answer]) api.Op[Request, Answer] {
	if s.inFleet() {
		return fleet
	}
	return local
}
