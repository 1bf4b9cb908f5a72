package database_test

import (
	"testing"
	"time"

	"hermes-sre/internal/software/database"
)

func TestWarnings(t *testing.T) {
	s := newSite(t)
	s.connectMany(14, s.App.Main(), database.Session{State: database.Idle})
	s.connect(s.unit("report"), database.Session{State: database.IdleInTransaction, For: 45 * time.Second})
	s.CheckWarning("connections in use", 75, "has 15 of 20 connections in use")
	s.CheckWarning("idle transaction", 150, "of report has been idle in a transaction for 45 s")
}
