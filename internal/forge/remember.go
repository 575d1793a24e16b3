package forge

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxRememberedBytes leaves half of a comment for what people read.
	maxRememberedBytes = 32_000
	// maxRememberedText is a little more than any comment shows of one text.
	maxRememberedText = 2000
	maxTitleBytes     = 400
)

// remembered is what a summary keeps for a job with no state: its report, so that a finding can be
// dismissed and the verdict reached again, and the change's record, so that the next round goes on from it.
type remembered struct {
	report.Report
	// Record has only the id of each finding that is among the report's items. Earlier releases kept none.
	Record *findings.Record `json:"record,omitempty"`
}

// recall returns what a summary's data holds. The report may be nil.
func recall(data, name string) (*report.Report, *findings.Record) {
	kept, record := unpack[remembered](data), &findings.Record{Name: name}
	if kept == nil {
		return nil, record
	}
	items := map[string]state.Finding{}
	for _, item := range kept.Items {
		items[item.Finding.ID] = item.Finding
		if finding := item.Finding; kept.Record == nil && kept.Base != "" && !item.Existing && finding.Status != state.FindingFixed {
			findings.Convert(&finding)
			record.MergeFinding(finding)
		}
	}
	if kept.Record != nil {
		for i, finding := range kept.Record.Findings {
			if item, isItem := items[finding.ID]; isItem {
				item.History, item.Status = nil, state.FindingOpen
				item.AddDecisions(items[finding.ID].History...)
				kept.Record.Findings[i] = item
			}
		}
		record.Merge(kept.Record)
	}
	if kept.Commit == "" {
		return nil, record
	}
	return &kept.Report, record
}

// remember returns a summary's data. Of too much, it drops what is cheapest to lose, and blockers and dismissals last.
func remember(r *report.Report, record *findings.Record) string {
	kept := remembered{Report: *r, Record: new(*record)}
	kept.Items, kept.Record.Findings = slices.Clone(r.Items), slices.Clone(record.Findings)
	kept.Record.Tip = nil // The forge itself says whether a pull request has merged.
	for i := range kept.Items {
		item := &kept.Items[i]
		if at := slices.IndexFunc(record.Findings, func(f state.Finding) bool { return f.ID == item.Finding.ID }); at >= 0 {
			both := &findings.Record{Name: record.Name, Findings: []state.Finding{item.Finding}}
			both.MergeFinding(record.Findings[at])
			item.Finding.History, item.Finding.Sightings = both.Findings[0].History, both.Findings[0].Sightings
			kept.Record.Findings[at] = state.Finding{ID: item.Finding.ID}
		}
		item.Excerpt = nil
		if item.Cause != nil {
			item.Cause = new(withoutCode(*item.Cause))
		}
	}
	isVital := func(item report.Item) bool {
		return item.Active() && findings.MayGate(item.Finding.Severity, cmp.Or(r.FailOn, state.SeverityHigh)) || findings.IsDismissal(item.Finding.Status)
	}
	for _, shorten := range []func(){
		func() { kept.each(func(f *state.Finding) { *f = abridge(*f, maxRememberedText) }) },
		func() { kept.each(func(f *state.Finding) { *f = abridge(*f, maxTitleBytes/2) }) },
		func() { kept.dropOldReadings() },
		func() {
			kept.Record.Readings, kept.Record.Last, kept.Record.Lessons, kept.Features = nil, nil, nil, nil
		},
		func() { kept.keepOnly(isVital) },
		func() { kept.each(func(f *state.Finding) { *f = bare(*f) }) },
		func() { kept.each(func(f *state.Finding) { f.Title, f.Sightings = text.Clip(f.Title, 24), nil }) },
	} {
		shorten()
		if data := pack(&kept); len(data) <= maxRememberedBytes {
			return data
		}
	}
	return ""
}

// each changes every finding that is kept.
func (m *remembered) each(change func(*state.Finding)) {
	for i := range m.Items {
		change(&m.Items[i].Finding)
		m.Items[i].Replacement = m.Items[i].Finding.Replacement
	}
	for i := range m.Record.Findings {
		change(&m.Record.Findings[i])
	}
}

// dropOldReadings keeps only the readings of units that the last complete round had, and those made since.
func (m *remembered) dropOldReadings() {
	if last := m.Record.Last; last != nil {
		present := findings.DigestsOf(last.Units)
		m.Record.Readings = slices.DeleteFunc(slices.Clone(m.Record.Readings), func(r findings.Reading) bool { return r.At < last.At && !r.ListsAny(present) })
	}
}

func (m *remembered) keepOnly(isVital func(report.Item) bool) {
	m.Items = slices.DeleteFunc(m.Items, func(item report.Item) bool { return !isVital(item) })
	m.Record.Findings = slices.DeleteFunc(m.Record.Findings, func(f state.Finding) bool {
		if f.Status == "" {
			return !slices.ContainsFunc(m.Items, func(item report.Item) bool { return item.Finding.ID == f.ID })
		}
		return !isVital(report.Item{Finding: f})
	})
	if m.Coverage != nil {
		m.Coverage = &state.Coverage{Complete: m.Coverage.Complete, Gaps: m.Coverage.Gaps[:min(1, len(m.Coverage.Gaps))]}
	}
}

// abridge cuts a finding's texts to limit bytes each, and drops quoted code and what only a state has a use for.
func abridge(f state.Finding, limit int) state.Finding {
	clip := func(s state.OptionalString, limit int) state.OptionalString {
		return state.OptionalString(text.Clip(string(s), limit))
	}
	f.Title, f.Reasoning, f.Recommendation = text.Clip(f.Title, maxTitleBytes), text.Clip(f.Reasoning, limit), text.Clip(f.Recommendation, limit)
	f.TestAnalysis, f.MinimumFixScope = text.Clip(f.TestAnalysis, limit), text.Clip(f.MinimumFixScope, limit)
	f.Reproduction, f.SuggestedTest = clip(f.Reproduction, limit), clip(f.SuggestedTest, limit)
	if len(f.Replacement) > limit {
		f.Replacement = ""
	}
	f.Evidence, f.History, f.Sightings = slices.Clone(f.Evidence), slices.Clone(f.History), slices.Clone(f.Sightings)
	f.SeenIn, f.LinkedPatchAttemptIDs = nil, nil
	for i := range f.Evidence {
		f.Evidence[i] = withoutCode(f.Evidence[i])
	}
	for i := range f.History {
		f.History[i].Note, f.History[i].Reasoning = clip(f.History[i].Note, max(limit, maxTitleBytes)), clip(f.History[i].Reasoning, limit)
	}
	for i := range f.Sightings {
		f.Sightings[i].Steps = nil
	}
	return f
}

// bare leaves of a finding what lets it block, be named and be ended.
func bare(f state.Finding) state.Finding {
	const titleBytes = 60
	out := state.Finding{
		ID: f.ID, Title: text.Clip(f.Title, titleBytes), Category: f.Category, Severity: f.Severity, Confidence: f.Confidence, Status: f.Status,
		Evidence: f.Evidence[:min(1, len(f.Evidence))], History: f.History, Lanes: f.Lanes, Change: f.Change, CreatedAt: f.CreatedAt,
	}
	for _, s := range f.Sightings[max(0, len(f.Sightings)-1):] {
		out.Sightings = []state.Grounds{{Severity: s.Severity, Commit: s.Commit, Change: true, ByTool: s.ByTool, Cited: s.Cited}}
	}
	return out
}

func withoutCode(e state.Evidence) state.Evidence {
	e.Quote = ""
	return e
}
