package cli

import (
	"os"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host/linux"
)

// NewMachine returns the machine that this program runs on.
func NewMachine() *linux.Machine { return linux.New() }

// syncDisk waits until the file system that holds a file has written everything out.
func syncDisk(file *os.File) error { return unix.Syncfs(int(file.Fd())) }
