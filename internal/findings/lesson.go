package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Lesson is why a person dismissed a finding. It teaches once its change has merged.
type Lesson struct {
	// ID, Title, Path and FoundAt are the finding's.
	ID      string          `json:"id"`
	Title   string          `json:"title"`
	Path    string          `json:"path"`
	FoundAt state.Timestamp `json:"foundAt"`
	// Change names the change in which it was dismissed.
	Change string `json:"change"`
	// Reason is empty if there is nothing to learn: none was given, no model reported the finding, or it was reopened.
	Reason string          `json:"reason"`
	At     state.Timestamp `json:"at"`
	// Removed is set once a person has taken the lesson away.
	Removed bool `json:"removed,omitempty"`
}

// LessonOf returns what a person's decision on a finding teaches.
func LessonOf(f *state.Finding, decision *state.Decision, change string) Lesson {
	const maxReasonBytes = 500
	lesson := Lesson{
		ID: f.ID, Title: text.Clip(text.OneLine(f.Title), maxReasonBytes), Path: CitedPath(f), FoundAt: f.CreatedAt, Change: change, At: decision.CreatedAt,
	}
	reason := string(decision.Note)
	if decision.By != "" {
		_, reason, _ = strings.Cut(reason, " by "+decision.By+": ") // A command's note starts by saying who gave it.
	}
	if IsDismissal(decision.Status) && !isToolsAlone(f) {
		lesson.Reason = text.Clip(text.OneLine(reason), maxReasonBytes)
	}
	return lesson
}

// AllLessons returns the last word on each finding that a person has dismissed in the change.
func (r *Record) AllLessons() []Lesson {
	var own []Lesson
	for i := range r.Findings {
		f := &r.Findings[i]
		if decision := StandingTriage(f); decision != nil && IsDismissal(f.Status) {
			own = append(own, LessonOf(f, decision, r.Name))
		}
	}
	return latestOfEach(r.Lessons, own)
}

func latestOfEach(a, b []Lesson) []Lesson {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(a, b Lesson) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.At, a.At))
	})
	return slices.CompactFunc(all, func(a, b Lesson) bool { return a.ID == b.ID })
}
