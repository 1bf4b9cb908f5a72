// Command hermes-sre is an on-call engineer for Linux hosts: an MCP tool server, a watchdog and a CLI.
package main

import (
	"os"

	"hermes-sre/internal/cli"
)

func main() { os.Exit(cli.Main()) }
