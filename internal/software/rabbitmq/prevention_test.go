package rabbitmq_test

import (
	"testing"
	"time"
)

func TestWarnings(t *testing.T) {
	b := newBroker(t)
	b.prints += "disk 600 1000\nmemory 1000 800\n"
	b.CheckWarning("memory before the alarm", 80, "it uses 800 B of memory")
	b.CheckWarning("disk before the alarm", 60, "disk_free_limit asks for 600 B")

	b.hasJobs(5, 0, false)
	b.Advance(5 * time.Minute)
	b.CheckWarning("unread messages", 100, "queue jobs in shop holds 5 messages and has 0 consumers")
}
