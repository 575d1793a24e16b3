package forge

import (
	"slices"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxReportDataBytes leaves half of a comment for what people read.
	maxReportDataBytes = 32_000
	// maxRememberedText is a little more than any comment shows of one text.
	maxRememberedText = 2000
	maxTitleBytes     = 400
)

// packReport returns what a summary remembers of its report, so that a job with no state can
// dismiss a finding and reach the new verdict. A large report loses its explanations, and a huge one is not kept.
func packReport(r *report.Report) string {
	for _, limit := range []int{maxRememberedText, 0} {
		kept := *r
		kept.Items = make([]report.Item, len(r.Items))
		for i, item := range r.Items {
			item.Finding, item.Excerpt = abridge(item.Finding, limit), nil
			if item.Cause != nil {
				item.Cause = new(withoutCode(*item.Cause))
			}
			if limit == 0 {
				item.Replacement = ""
			}
			kept.Items[i] = item
		}
		if data := pack(&kept); len(data) <= maxReportDataBytes {
			return data
		}
	}
	return ""
}

// abridge cuts a finding's texts to limit bytes each, and drops quoted code and older history.
func abridge(f state.Finding, limit int) state.Finding {
	clip := func(s state.OptionalString, limit int) state.OptionalString {
		return state.OptionalString(text.Clip(string(s), limit))
	}
	f.Title, f.Reasoning, f.Recommendation = text.Clip(f.Title, maxTitleBytes), text.Clip(f.Reasoning, limit), text.Clip(f.Recommendation, limit)
	f.TestAnalysis, f.MinimumFixScope = text.Clip(f.TestAnalysis, limit), text.Clip(f.MinimumFixScope, limit)
	f.Reproduction, f.SuggestedTest = clip(f.Reproduction, limit), clip(f.SuggestedTest, limit)
	f.Evidence, f.SeenIn, f.History = slices.Clone(f.Evidence), last(f.SeenIn), last(f.History)
	for i := range f.Evidence {
		f.Evidence[i] = withoutCode(f.Evidence[i])
	}
	for i := range f.History {
		f.History[i].Note, f.History[i].Reasoning = clip(f.History[i].Note, maxRememberedText), clip(f.History[i].Reasoning, limit)
	}
	f.Sightings, f.LinkedPatchAttemptIDs = last(f.Sightings), nil
	return f
}

func withoutCode(e state.Evidence) state.Evidence {
	e.Quote = ""
	return e
}

// last returns a new list of the last element, if there is one.
func last[T any](list []T) []T { return slices.Clone(list[max(0, len(list)-1):]) }

// threadMemory is what an inline comment remembers of the code that its finding cited.
type threadMemory struct {
	Category state.Category `json:"category"`
	Evidence state.Evidence `json:"evidence"`
	Anchor   *state.Anchor  `json:"anchor,omitempty"`
	Away     bool           `json:"away,omitempty"`
	// Moved is set while that code is no longer where the comment stands.
	Moved bool `json:"moved,omitempty"`
	// Suggestion is the fence's info string. It holds for the code that the comment was posted on, and no other.
	Suggestion string `json:"suggestion,omitempty"`
}

func memoryOf(item report.Item, at report.Placement) threadMemory {
	memory := threadMemory{Category: item.Finding.Category, Anchor: item.Finding.Anchor, Away: at.Away, Suggestion: at.Suggestion}
	if len(item.Finding.Evidence) > 0 {
		memory.Evidence = withoutCode(item.Finding.Evidence[0])
	}
	return memory
}

// citesSameCode reports whether a finding cites the very lines that the comment remembers.
func (m threadMemory) citesSameCode(item report.Item) bool {
	now := memoryOf(item, report.Placement{})
	if m.Anchor == nil || now.Anchor == nil {
		return m.Anchor == now.Anchor && m.Evidence == now.Evidence
	}
	return m.Anchor.Code == now.Anchor.Code && m.Evidence.Path == now.Evidence.Path &&
		m.Evidence.EndLine-m.Evidence.StartLine == now.Evidence.EndLine-now.Evidence.StartLine
}
