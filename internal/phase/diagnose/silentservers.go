package diagnose

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
)

// question is what an explainer's answer depends on, for a client that gets no answer.
type question struct {
	program *program.Facts
	address survey.Endpoint
	client  node
	certain bool
}

// askExplainer lets a program explain its server. Nothing waits for a server that is known to be silent.
func (s *scene) askExplainer(explainer Explainer, server *Server) *Fault {
	asked := question{explainer.Program, server.Address, server.at.client, server.Client.Certain}
	isRepeatable := server.Client.Waits && server.Trouble == "" && server.Address != ""
	if fault, ok := s.slowAnswers[asked]; ok && isRepeatable {
		return fault
	}
	// The explainer still reads the log and the processes, but its login times out at once.
	if s.acceptsNobody(server.Instance) {
		expired, cancel := context.WithTimeout(s.ctx, 0)
		defer cancel()
		server.ctx = expired
	}
	began := s.Now()
	fault := explainer.Explain(server)
	// A plan depends on what is allowed, so it is not kept.
	if isRepeatable && s.Now().Sub(began) >= talkTimeout && (fault == nil || len(fault.Plan) == 0) {
		s.slowAnswers[asked] = fault
	}
	return fault
}

// acceptsNobody reports whether a data server does no work, and has left new clients waiting for longer than a greeting may take.
// A greeting of our own would only wait behind them.
func (s *scene) acceptsNobody(server program.Instance) bool {
	if server.Holds == "" || server.Greet == nil || len(server.Processes) == 0 || server.Processes[0].State == host.Running {
		return false
	}
	main := server.Processes[0]
	if s.backlogAge(main) < program.GreetingTimeout {
		return false
	}
	if _, examined := s.healths[main.ProcessID]; !examined && server.IsIdle(s.Survey) && s.backlogAge(main) > 0 {
		s.healths[main.ProcessID] = program.Health{Greeting: program.Silent}
	}
	return s.healths[main.ProcessID].Dead()
}

// backlogAge is the longest time for which one of a process's listeners has been stuck.
func (s *scene) backlogAge(process host.Process) (age time.Duration) {
	for _, listener := range s.Poll.Sockets.ByContainer[process.ContainerID] {
		isOwn := func(open host.OpenFile) bool { return open.Socket == listener.Inode }
		if isListener(listener) && hasQueue(listener) && slices.ContainsFunc(s.OpenFiles(process.PID), isOwn) {
			sockets, _ := s.socketsSeenBy(process) // Without them, nothing is seen to be stuck.
			age = max(age, s.stuckFor(listener, process.ContainerID, sockets))
		}
	}
	return age
}
