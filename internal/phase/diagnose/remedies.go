package diagnose

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/lazyregexp"
)

// Remedy is one setting that keeps some kinds of fault from coming back.
type Remedy struct {
	Prevents cause.Table
	// For says what must be at fault for it to apply.
	For Scope
	// Name is the setting's, and Value what it should be set to.
	Name, Value string
	// Raise marks a limit that should be doubled. It is done once it is higher than it was during the fault.
	// Value is then for a limit that was not set, or is not known.
	Raise bool
	// Change tells the owner what to do. It may have {name}, {value}, and the {file} and the {subject} of the Setting.
	Change string
	// Accepts tells whether a value does the job. Without it, any value does that is not off.
	Accepts func(value string) bool
	// Read returns the setting as it stands. With an error, it may still say where the setting belongs.
	Read func(server *Server, name string) (Setting, error)
}

// Scope is what a remedy applies to.
type Scope int

// The scopes. Outside OwnProgram, the server that Read is given has no program and no processes.
const (
	OwnProgram Scope = iota
	AnyUnit
	AnyContainer
	Anything
)

// Setting is a setting as it stands. Value is empty if it is not set.
type Setting struct {
	Value string
	// File is where it is set or belongs, and Subject what it applies to.
	File, Subject string
	// Moot is set if another setting does the job.
	Moot bool
	// Unlimited is set for a limit that is switched off. Lifting a limit counts as raising it.
	Unlimited bool
}

// CheckedRemedy is a remedy for one fault. Its setting comes from the host, and is not redacted.
type CheckedRemedy struct {
	Remedy
	Setting Setting
	// Read is false if the setting could not be read, so that it is neither done nor open.
	Read, Done bool
}

// CheckRemedies reads those of the wanted remedies that apply to a finding.
func CheckRemedies(ctx context.Context, in Input, finding incident.Finding, wanted func(Remedy) bool) (checked []CheckedRemedy) {
	// A bug here must not end the watchdog. The skill then has the diagnosis's advice alone.
	_ = catchPanic(func() { checked = slices.Collect(newScene(ctx, in).checkRemedies(finding, wanted)) })
	return checked
}

// limitsDuring reads the limits that a remedy would raise, which may well have been raised by the time that the fault is over.
func (s *scene) limitsDuring(finding incident.Finding) (limits map[string]uint64) {
	for checked := range s.checkRemedies(finding, func(r Remedy) bool { return r.Raise && r.Prevents.Has(finding.Cause.Kind) }) {
		if checked.Read {
			if limits == nil {
				limits = map[string]uint64{}
			}
			limits[checked.Name] = numberIn(checked.Setting.Value)
		}
	}
	return limits
}

func (s *scene) checkRemedies(finding incident.Finding, wanted func(Remedy) bool) iter.Seq[CheckedRemedy] {
	return func(yield func(CheckedRemedy) bool) {
		for _, explainer := range s.Explainers {
			for _, remedy := range explainer.Remedies {
				if !wanted(remedy) {
					continue
				}
				server := s.serverFor(remedy, explainer.Program, finding)
				if server != nil && !yield(remedy.check(server, finding.Limits)) {
					return
				}
			}
		}
	}
}

// serverFor returns nil if the remedy does not apply.
func (s *scene) serverFor(remedy Remedy, facts *program.Facts, finding incident.Finding) *Server {
	root := nodeAtFault(finding)
	// Only a walk finds a supervisor's children, and a stored finding has had none in this scene.
	if root.kind == childNode && s.children[root] == nil {
		return nil
	}
	var instance program.Instance
	switch remedy.For {
	case OwnProgram:
		instances := s.programsAt(root)
		n := slices.IndexFunc(instances, func(i program.Instance) bool { return i.Facts == facts })
		if n < 0 {
			return nil
		}
		instance = instances[n]
	case AnyUnit:
		if root.kind != unitNode {
			return nil
		}
	case AnyContainer:
		if root.kind != containerNode {
			return nil
		}
	}
	server := s.server(visit{edge: edge{to: root}}, instance, root.name())
	server.owner, _ = OwnerAtFault(finding)
	server.Culprit = finding.Cause.Culprit
	if len(instance.Processes) > 0 {
		server.Address = append(instance.Addresses(s.Survey), "")[0]
	}
	return server
}

func (r Remedy) check(server *Server, limits map[string]uint64) CheckedRemedy {
	checked := CheckedRemedy{Remedy: r}
	during, known := limits[r.Name]
	if r.Raise && during > 0 {
		checked.Value = strconv.FormatUint(2*during, 10)
	}
	if r.For == OwnProgram && len(server.Processes) == 0 {
		return checked
	}
	setting, err := r.Read(server, r.Name)
	checked.Setting, checked.Read = setting, err == nil
	switch {
	case err != nil:
	case setting.Moot:
		checked.Done = true
	case r.Raise:
		checked.Done = known && (numberIn(setting.Value) > during || (setting.Unlimited && during > 0))
	case r.Accepts != nil:
		checked.Done = r.Accepts(setting.Value)
	default:
		checked.Done = !isOff.MatchString(setting.Value)
	}
	return checked
}

var isOff = lazyregexp.New(`(?i)^(|-1|0[.0]*[a-z]*|no|off|false)$`)

// numberIn reads the digits that a value begins with. Any other value is zero.
func numberIn(value string) uint64 {
	digits := strings.TrimSuffix(value, strings.TrimLeft(value, "0123456789"))
	number, _ := strconv.ParseUint(digits, 10, 64)
	return number
}

// AtMost accepts a number from 1 to a limit.
func AtMost(limit uint64) func(string) bool {
	return func(value string) bool { return numberIn(value) > 0 && numberIn(value) <= limit }
}

// Owner is the unit or the container of a server that a remedy or a health check reads.
func (v *Server) Owner() detect.Owner { return v.owner }

// Container is the owner in full, if that is one.
func (v *Server) Container() host.Container { return v.scene.container(v.at.to) }
