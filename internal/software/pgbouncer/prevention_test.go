package pgbouncer_test

import (
	"testing"

	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/softwaretest"
)

func TestRemedy(t *testing.T) {
	remedy := softwaretest.Remedy{Fault: database.ConnectionsUsedUp, Name: "idle_transaction_timeout", Open: "0", Done: "60"}
	softwaretest.CheckRemedy(t, remedy, func(t *testing.T, value string) *softwaretest.Site {
		s := newSite(t)
		s.tables["CONFIG"] = []string{"key|value", "idle_transaction_timeout|" + value}
		return s.Site
	})
}
