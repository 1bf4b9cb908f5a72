package incident

import "slices"

// Fold leaves one incident for each fault in a list from several hosts: a victim moves into its culprit's Affected.
// A victim stays if its culprit is not in the list, or has ended without it.
func Fold(all []*Incident) (faults []*Incident) {
	culprits := map[string]*Incident{}
	for _, i := range all {
		fault := *i
		fault.Affected = slices.Clone(i.Affected)
		faults = append(faults, &fault)
		if i.Cause.Incident == "" {
			culprits[Ref(i.Host, i.UID)] = &fault
		}
	}
	return slices.DeleteFunc(faults, func(i *Incident) bool {
		culprit := culprits[Ref(i.Cause.Host, i.Cause.Incident)]
		if culprit == nil || i.Cause.Incident == "" || (culprit.Ended() && !i.Ended()) {
			return false
		}
		if !slices.ContainsFunc(culprit.Affected, func(known Victim) bool { return known.Host == i.Host && known.ID == i.ID }) {
			culprit.Affected = append(culprit.Affected, Victim{Host: i.Host, ID: i.ID, Severity: i.Severity, Title: i.Title})
		}
		return true
	})
}
