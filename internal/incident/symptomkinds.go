package incident

import "slices"

// SymptomKind is what was measured. Each kind has one row in symptomSpecs.
type SymptomKind string

// The kinds of symptom.
const (
	ProbeFailed         SymptomKind = "probe_failed"
	ProbeSlow           SymptomKind = "probe_slow"
	UnitDown            SymptomKind = "unit_down"
	UnitLooping         SymptomKind = "unit_looping"
	UnitFrozen          SymptomKind = "unit_frozen"
	ServerTrouble       SymptomKind = "server_trouble"
	RouteFailing        SymptomKind = "route_failing"
	CheckFailed         SymptomKind = "check_failed"
	CheckBlind          SymptomKind = "check_blind"
	JobFailing          SymptomKind = "job_failing"
	MountReadOnly       SymptomKind = "mount_read_only"
	MountStuck          SymptomKind = "mount_stuck"
	DiskFull            SymptomKind = "disk_full"
	InodesFull          SymptomKind = "inodes_full"
	UnitDescriptors     SymptomKind = "unit_descriptors"
	UnitTasks           SymptomKind = "unit_tasks"
	UnitMemory          SymptomKind = "unit_memory"
	MemoryHigh          SymptomKind = "memory_high"
	TableFull           SymptomKind = "table_full"
	StuckOnIO           SymptomKind = "stuck_on_io"
	CPUHigh             SymptomKind = "cpu_high"
	CertificateExpiring SymptomKind = "certificate_expiring"
	HostCrashed         SymptomKind = "host_crashed"
	HostDown            SymptomKind = "host_down"
	WatchdogSilent      SymptomKind = "watchdog_silent"
	HermesFault         SymptomKind = "hermes_fault"
	AlertFiring         SymptomKind = "alert_firing"
)

// Place is a kind of node in the graph that a diagnosis walks.
type Place string

// The places at which a diagnosis can start.
const (
	AtProbe       Place = "probe"
	AtCertificate Place = "certificate"
	AtUnit        Place = "unit"
	AtContainer   Place = "container"
	AtServer      Place = "server" // the unit or the container that the subject begins with
	AtKubernetes  Place = "kubernetes"
	AtECS         Place = "ecs"
	AtLambda      Place = "lambda"
	AtCheck       Place = "check"
	AtJob         Place = "job"
	AtMount       Place = "mount"
	AtMemory      Place = "memory"
	AtCPU         Place = "cpu"
	AtIO          Place = "io"
	AtTable       Place = "table"
	// Nowhere is for a symptom that states its own cause, so that there is nothing to walk.
	Nowhere Place = "nowhere"
)

// The sources that symptoms are read from, named as in Blind.
const (
	SourceProbes     = "probes"
	SourceUnits      = "systemd"
	SourceServers    = "servers"
	SourceAccessLogs = "access logs"
	SourceChecks     = "checks"
	SourceJobs       = "jobs"
	SourceDisks      = "disks"
	SourceMemory     = "memory"
	SourceCPU        = "cpu"
	SourceProcesses  = "processes"
	SourceTables     = "kernel tables"
	SourceBoots      = "boots"
	SourceHermes     = "hermes"
	SourceDocker     = "docker"
	SourceKubernetes = "kubernetes"
	SourceECS        = "ecs"
	SourceLambda     = "lambda"
	// NotPolled is the source of a symptom that no poll measures.
	NotPolled = "not polled"
)

// Rating is a severity and the reason for it.
type Rating struct {
	Severity Severity
	Reason   string
}

// SymptomSpec describes a kind of symptom to every phase.
type SymptomSpec struct {
	Kind SymptomKind
	// Source is where a poll reads it. While the source cannot be read, the symptom is unmeasured.
	Source   string
	Category Category
	// Start is the node, named after the symptom's subject, at which the diagnosis starts.
	Start Place
	// Rating holds unless package classify has a rule on the measurement.
	Rating Rating
	// IfCritical and IfUnwatched, where set, replace Rating for such a unit.
	IfCritical, IfUnwatched Rating
	// Sign describes the symptom in a learned skill. "{}" stands for the subject.
	Sign string
	// Early is the warning that can precede the symptom, if there is one.
	Early SymptomKind
}

var (
	criticalDown  = Rating{P0, "a critical service is down"}
	watchedDown   = Rating{P1, "a watched service is down"}
	unwatchedDown = Rating{P3, "a unit that is not watched is failing"}
	workloadDown  = Rating{P1, "a watched workload is down"}
	criticalLimit = Rating{P1, "a critical service is at one of its limits"}
	atLimit       = Rating{P2, "a service is at one of its limits"}
	overThreshold = Rating{P2, "a resource is over its threshold"}
	earlyWarning  = Rating{P3, "an early warning"}
)

// symptomSpecs is in the order in which symptoms headline an incident.
var symptomSpecs = []SymptomSpec{
	{
		Kind: ProbeFailed, Source: SourceProbes, Category: Service, Start: AtProbe, Sign: "The probe {} fails.",
		Rating: Rating{P1, "a probe fails while others answer"},
	},
	{
		Kind: UnitDown, Source: SourceUnits, Category: Service, Start: AtUnit, Sign: "{} is not running.",
		Rating: watchedDown, IfCritical: criticalDown, IfUnwatched: unwatchedDown,
	},
	{
		Kind: UnitLooping, Source: SourceUnits, Category: Service, Start: AtUnit, Sign: "{} keeps restarting.",
		Rating: watchedDown, IfCritical: criticalDown, IfUnwatched: unwatchedDown,
	},
	{
		Kind: UnitFrozen, Source: SourceUnits, Category: Service, Start: AtUnit, Sign: "{} is frozen.",
		Rating: watchedDown, IfCritical: criticalDown, IfUnwatched: unwatchedDown,
	},
	{
		Kind: ContainerFailing, Source: SourceDocker, Category: Docker, Start: AtContainer, Sign: "The container {} fails.",
		Rating: workloadDown,
	},
	{
		Kind: PodsFailing, Source: SourceKubernetes, Category: Kubernetes, Start: AtKubernetes, Sign: "The pods of {} fail.",
		Rating: workloadDown,
	},
	{
		Kind: TasksFailing, Source: SourceECS, Category: AWS, Start: AtECS, Sign: "The tasks of {} fail.",
		Rating: workloadDown,
	},
	{
		Kind: FunctionFailing, Source: SourceLambda, Category: AWS, Start: AtLambda, Sign: "The function {} fails.",
		Rating: workloadDown,
	},
	{
		Kind: MountReadOnly, Source: SourceDisks, Category: Disk, Start: AtMount, Sign: "{} refuses writes.",
		Rating: Rating{P0, "a file system refuses writes, so data is being lost"},
	},
	{
		Kind: MountStuck, Source: SourceDisks, Category: Disk, Start: AtMount, Sign: "{} does not answer.",
		Rating: Rating{P1, "whatever touches the mount will hang"},
	},
	{
		Kind: ProbeSlow, Source: SourceProbes, Category: Service, Start: AtProbe, Sign: "The probe {} is slow.",
		Rating: Rating{P2, "a site is slow, and still answers"},
	},
	{
		Kind: DiskFull, Source: SourceDisks, Category: Disk, Start: AtMount, Sign: "{} is nearly full.",
		Rating: overThreshold, Early: DiskFilling,
	},
	{
		Kind: InodesFull, Source: SourceDisks, Category: Disk, Start: AtMount, Sign: "{} runs out of inodes.",
		Rating: overThreshold, Early: InodesFilling,
	},
	{
		Kind: RouteFailing, Source: SourceAccessLogs, Category: Service, Start: AtServer, Sign: "Visitors' requests fail, in {}.",
		Rating: Rating{P2, "some visitors' requests fail"},
	},
	{
		Kind: ServerTrouble, Source: SourceServers, Category: Service, Start: AtServer, Sign: "A server reports trouble, {}.",
		Rating: Rating{P2, "a watched server reports trouble"}, Early: GaugeRising,
	},
	{
		Kind: CheckFailed, Source: SourceChecks, Category: Service, Start: AtCheck, Sign: "The check {} fails.",
		Rating: Rating{P1, "one of the owner's checks is critical"},
	},
	{
		Kind: JobFailing, Source: SourceJobs, Category: Service, Start: AtJob, Sign: "The job {} does not succeed.",
		Rating: Rating{P2, "a job has failed or is overdue"},
	},
	{
		Kind: CheckBlind, Source: SourceChecks, Category: Service, Start: AtCheck, Sign: "The check {} gives no verdict.",
		Rating: Rating{P2, "one of the owner's checks cannot tell whether all is well"},
	},
	{
		Kind: UnitDescriptors, Source: SourceUnits, Category: Service, Start: AtUnit, Sign: "{} runs out of file descriptors.",
		Rating: atLimit, IfCritical: criticalLimit, Early: UnitDescriptorsRising,
	},
	{
		Kind: UnitTasks, Source: SourceUnits, Category: Service, Start: AtUnit, Sign: "{} nears its limit of tasks.",
		Rating: atLimit, IfCritical: criticalLimit,
	},
	{
		Kind: UnitMemory, Source: SourceUnits, Category: Memory, Start: AtUnit, Sign: "{} nears its memory limit.",
		Rating: atLimit, IfCritical: criticalLimit, Early: UnitMemoryRising,
	},
	{
		Kind: MemoryHigh, Source: SourceMemory, Category: Memory, Start: AtMemory, Sign: "The machine runs short of memory.",
		Rating: overThreshold, Early: MemoryRising,
	},
	{
		Kind: TableFull, Source: SourceTables, Category: Service, Start: AtTable, Sign: "A table of the kernel is full.",
		Rating: Rating{P1, "a kernel table is full, so new work is refused"},
	},
	{
		Kind: StuckOnIO, Source: SourceProcesses, Category: Disk, Start: AtIO, Sign: "Processes are stuck on I/O.",
		Rating: overThreshold,
	},
	{
		Kind: CPUHigh, Source: SourceCPU, Category: CPU, Start: AtCPU, Sign: "The CPU stays busy.",
		Rating: overThreshold,
	},
	{
		Kind: CertificateExpiring, Source: SourceProbes, Category: Network, Start: AtCertificate, Sign: "The certificate of {} is about to expire.",
		Rating: Rating{P2, "a certificate is about to expire"},
	},
	{
		Kind: HostCrashed, Source: SourceBoots, Category: Service, Start: Nowhere, Sign: "The machine has crashed.",
		Rating: Rating{P1, "the whole machine was down"},
	},
	{
		Kind: HermesFault, Source: SourceHermes, Category: Hermes, Start: Nowhere, Sign: "Hermes fails the check {}.",
		Rating: Rating{P2, "a check of Hermes fails"},
	},
	{
		Kind: DiskFilling, Source: SourceDisks, Category: Disk, Start: Nowhere, Sign: "{} fills up.",
		Rating: earlyWarning,
	},
	{
		Kind: InodesFilling, Source: SourceDisks, Category: Disk, Start: Nowhere, Sign: "{} uses up its inodes.",
		Rating: earlyWarning,
	},
	{
		Kind: MemoryRising, Source: SourceMemory, Category: Memory, Start: Nowhere, Sign: "The machine's memory use rises.",
		Rating: earlyWarning,
	},
	{
		Kind: UnitMemoryRising, Source: SourceUnits, Category: Memory, Start: Nowhere, Sign: "The memory use of {} rises.",
		Rating: earlyWarning,
	},
	{
		Kind: UnitDescriptorsRising, Source: SourceUnits, Category: Service, Start: Nowhere, Sign: "{} opens ever more files.",
		Rating: earlyWarning,
	},
	{
		Kind: GaugeRising, Source: SourceServers, Category: Service, Start: Nowhere, Sign: "A server nears a limit, {}.",
		Rating: earlyWarning,
	},
	// The watchdog reads these two from the fleet's database.
	{
		Kind: HostDown, Source: NotPolled, Category: Network, Start: Nowhere, Sign: "The host {} is down.",
		Rating: Rating{P0, "a host of the fleet is down"},
	},
	{
		Kind: WatchdogSilent, Source: NotPolled, Category: Service, Start: Nowhere, Sign: "The watchdog of {} is silent.",
		Rating: Rating{P2, "a host of the fleet is up, and nothing watches it"},
	},
	// An alert is walked only when its labels name a unit.
	{
		Kind: AlertFiring, Source: NotPolled, Category: Service, Start: AtUnit, Sign: "The alert {} fires.",
		Rating: Rating{P2, "another system raised an alert"},
	},
}

// Spec describes the kind. A later release may have stored a kind that has no row here, and its spec says so.
func (k SymptomKind) Spec() SymptomSpec {
	if rank := k.Rank(); rank < len(symptomSpecs) {
		return symptomSpecs[rank]
	}
	return SymptomSpec{
		Kind: k, Source: NotPolled, Category: Service, Start: Nowhere, Sign: "{} shows a symptom that this release does not know.",
		Rating: Rating{P2, "this release does not know the symptom"},
	}
}

// Rank is lowest for the kind that says most about an incident.
func (k SymptomKind) Rank() int {
	if rank := slices.IndexFunc(symptomSpecs, func(spec SymptomSpec) bool { return spec.Kind == k }); rank >= 0 {
		return rank
	}
	return len(symptomSpecs)
}

// SymptomKinds lists the kinds that a poll measures, by rank.
func SymptomKinds() []SymptomKind {
	var kinds []SymptomKind
	for _, spec := range symptomSpecs {
		if spec.Source != NotPolled {
			kinds = append(kinds, spec.Kind)
		}
	}
	return kinds
}

// OfUnit reports whether the symptom is measured on the unit that its subject names.
func (k SymptomKind) OfUnit() bool {
	spec := k.Spec()
	return spec.Start == AtUnit && spec.Source != NotPolled
}

// WorkloadCategory is empty unless the subject of such a symptom is a workload.
func (k SymptomKind) WorkloadCategory() Category {
	if category := k.Spec().Category; category == Docker || category == Kubernetes || category == AWS {
		return category
	}
	return ""
}

// Early names the warning that can precede the symptom, or returns "" if there is none.
func (k SymptomKind) Early() SymptomKind { return k.Spec().Early }
