package cause

// The faults that the owner's own checks and jobs show.
var (
	CheckFailed = Kind{
		Name:    "check_failed",
		Meaning: "One of the owner's checks warns or is critical, and nothing deeper explains that. Its first line is quoted.",
		Fix:     "The runbook that is meant for it", Never: "Restarting its service, if that shows no fault",
		Tell: "The check ran, and gave a warning or a critical verdict. A blind one gives none.",
		Call: CheckHealth,
	}
	CheckBlind = Kind{
		Name:    "check_blind",
		Meaning: "One of the owner's checks has given no verdict for `settle_seconds`: it says unknown, times out or cannot be run.",
		Never:   "Taking it for healthy, or running the runbook for its failure",
		Tell:    "The check gave no verdict, so what it watches may well be in order.",
		Call:    CheckHealth,
	}
	JobLate = Kind{
		Name:    "job_late",
		Meaning: "A job has not succeeded within its `max_age_hours`, and no run has failed.",
		Tell:    "No run has failed: the job was not started at all.",
		Call:    CheckHealth,
	}
	JobFailed = Kind{
		Name:    "job_failed",
		Meaning: "A job's last run failed. What it last printed is quoted.",
		Tell:    "The job did start, and ended with an error. A late one never started.",
		Call:    CheckHealth,
	}
	JobTooSmall = Kind{
		Name:    "job_too_small",
		Meaning: "A job's newest file is finished, and smaller than its `min_bytes`.",
		Tell:    "The job ended well and on time, and only the size of its file is wrong.",
		Call:    CheckHealth,
	}
	JobStillRunning = Kind{
		Name:    "job_still_running",
		Meaning: "A job is past its `max_age_hours`, and a run is still going on.",
		Never:   "Ending the run, or starting a second one unasked",
		Tell:    "A run is still going on. A late job has none.",
		Call:    CheckHealth,
	}
	TimerDisabled = Kind{
		Name:    "timer_disabled",
		Meaning: "The timer of a job's unit is stopped, disabled or masked.",
		Never:   "Starting it unasked",
		Tell:    "The timer is off, so the job has not failed and will not run by itself.",
		Call:    CheckHealth,
	}
)

func ofOwner() Table {
	return Table{CheckFailed, CheckBlind, JobLate, JobFailed, JobTooSmall, JobStillRunning, TimerDisabled}
}
