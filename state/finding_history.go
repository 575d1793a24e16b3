package state

import (
	"cmp"
	"slices"
)

// AddDecisions adds to the history the decisions that it lacks, in the order of their times.
// The last one gives the finding its status.
func (f *Finding) AddDecisions(decisions ...Decision) {
	for _, next := range decisions {
		history := slices.Clone(f.History)
		if i := slices.IndexFunc(history, next.isRepeatOf); i >= 0 {
			if history[i].Grounds == nil {
				history[i].Grounds, history[i].File = next.Grounds, cmp.Or(history[i].File, next.File)
			}
			f.History = history
			continue
		}
		at := len(history)
		for at > 0 && history[at-1].CreatedAt > next.CreatedAt {
			at--
		}
		f.History = slices.Insert(history, at, next)
		if at == len(history) {
			f.Status = next.Status
		}
	}
}

func (d Decision) isRepeatOf(other Decision) bool {
	return d.CreatedAt == other.CreatedAt && d.Kind == other.Kind && d.Status == other.Status
}

// Note returns the words of whoever gave the finding its status.
func (f *Finding) Note() string {
	for _, decision := range slices.Backward(f.History) {
		if decision.Status == f.Status {
			return string(cmp.Or(decision.Note, decision.Reasoning))
		}
	}
	return ""
}

// maxSightings bounds how many sightings in changes a finding remembers, and how many others.
const maxSightings = 8

// AddSightings adds sightings, each in place of any on the same content. Of too many, it keeps the first and the latest.
func (f *Finding) AddSightings(added ...Grounds) {
	all := slices.Clone(f.Sightings)
	for _, next := range added {
		if i := slices.IndexFunc(all, func(old Grounds) bool { return old.Tree == next.Tree && old.Content == next.Content }); i >= 0 {
			all[i] = next
			continue
		}
		var sameKind []int
		for i, old := range all {
			if old.Change == next.Change {
				sameKind = append(sameKind, i)
			}
		}
		if len(sameKind) >= maxSightings {
			all = slices.Delete(all, sameKind[1], sameKind[1]+1)
		}
		all = append(all, next)
	}
	f.Sightings = all
}
