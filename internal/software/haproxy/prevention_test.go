package haproxy_test

import (
	"bufio"
	"fmt"
	"net"
	"testing"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/softwaretest"
)

func TestWarnings(t *testing.T) {
	balancer(t, "80", "web4").CheckWarning("maxconn in use", 80, "holds 80 connections in all, where maxconn is 100")
}

func TestRemedy(t *testing.T) {
	remedy := softwaretest.Remedy{Fault: cause.ConnectionLimit, Name: "maxconn", Open: "50", Done: "100"}
	softwaretest.CheckRemedy(t, remedy, func(t *testing.T, limit string) *softwaretest.Site {
		site := balancer(t, "0")
		site.Server.Main().Serve("/run/haproxy.sock", func(conn net.Conn, _ int) {
			_, _ = bufio.NewReader(conn).ReadString('\n')
			fmt.Fprintf(conn, "Maxconn: 500\n\n# pxname,svname,slim\nwww,FRONTEND,%s\napp,BACKEND,5\n\n", limit)
		})
		return site
	})
}
