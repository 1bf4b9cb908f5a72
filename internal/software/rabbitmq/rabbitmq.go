// Package rabbitmq holds what is known of RabbitMQ.
package rabbitmq

import (
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
)

// Program is RabbitMQ.
var Program = &software.Program{
	Facts: program.Facts{
		Name:       "RabbitMQ",
		Clients:    []string{"amqp", "pika"},
		Runtimes:   []string{"beam*"},
		Arguments:  []string{"-s rabbit boot", "/rabbitmq"},
		Units:      []string{"rabbitmq", "rabbitmq-server"},
		Images:     []string{"rabbitmq"},
		Holds:      program.Data,
		DataDirs:   []string{"/var/lib/rabbitmq"},
		Greet:      greet,
		Ports:      []uint16{5672},
		AdminPorts: []uint16{15671, 15672, 15691, 15692},
	},
	Explain: explain,
	Health:  health,
	Gauges:  []diagnose.Gauge{queueGauge, memoryGauge, diskGauge},
	Inspect: inspect,
	Causes:  cause.Table{Alarm, Unconsumed},
}

// greet sends the header of AMQP 0-9-1, which the broker answers with its offer of a connection.
// The protocol lets a client that does not take the offer close the socket.
var greet = program.GreetWith("AMQP\x00\x00\x09\x01")
