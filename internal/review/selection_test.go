package review

import (
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

func TestUrgency(t *testing.T) {
	done := func(change func(*standing)) standing {
		s := standing{
			stored: state.Feature{ID: "f", Status: state.FeatureReviewed, ReviewedDigest: "d", ReviewedLanes: []string{"general"}},
			digest: "d", lanes: []string{"general"},
		}
		change(&s)
		return s
	}
	for name, test := range map[string]struct {
		change func(*standing)
		want   urgency
	}{
		"reviewed":                {func(*standing) {}, upToDate},
		"never stored":            {func(s *standing) { s.stored = state.Feature{} }, unreviewed},
		"edited":                  {func(s *standing) { s.digest = "other" }, unreviewed},
		"a new lane":              {func(s *standing) { s.lanes = append(s.lanes, "security") }, unreviewed},
		"fresh":                   {func(s *standing) { s.fresh = true }, unreviewed},
		"a lost finding":          {func(s *standing) { s.lostFinding = true }, unreviewed},
		"claimed":                 {func(s *standing) { s.stored.Status = state.FeatureClaimed }, interrupted},
		"failed":                  {func(s *standing) { s.stored.Status = state.FeatureError }, failedBefore},
		"not verified":            {func(s *standing) { s.verify = true }, failedBefore},
		"by clawpatch":            {func(s *standing) { s.stored.ReviewedDigest = "" }, contentUnknown},
		"by the checks":           {func(s *standing) { s.stored.Status = state.FeaturePending }, checkedOnly},
		"tracked":                 {func(s *standing) { s.tracked = true }, unreviewed},
		"tracked and answered":    {func(s *standing) { s.tracked, s.answered = true, true }, failedBefore},
		"tracked and all in hand": {func(s *standing) { s.tracked, s.answered, s.committed = true, true, true }, upToDate},
	} {
		if got := done(test.change).urgency(); got != test.want {
			t.Errorf("%s: got urgency %d, want %d", name, got, test.want)
		}
	}
}

func TestPlan(t *testing.T) {
	for name, test := range map[string]struct {
		rules         planRules
		planned, gaps string
	}{
		"what is due, most urgent and then riskiest first": {planRules{}, "risky new failed", ""},
		"a limit leaves gaps":                              {planRules{limit: 1}, "risky", "new failed"},
		"a limit passes over what another run holds":       {planRules{limit: 2, held: map[string]bool{"risky": true}}, "new failed", "risky"},
		"linters take what is up to date, beyond a limit":  {planRules{limit: 1, linters: true}, "risky done", "new failed"},
		"named features keep their order":                  {planRules{named: true}, "done new failed risky", ""},
		"a diff goes by risk alone":                        {planRules{diff: true}, "done failed risky new", ""},
		"a diff's limit does not count what is answered":   {planRules{diff: true, limit: 1}, "risky done", "new failed"},
	} {
		newJob := func(id string, risk int, u urgency) *job {
			return &job{feature: &mapper.Feature{Record: state.Feature{ID: id}, Risk: risk}, urgency: u, covered: u == upToDate}
		}
		scope := []*job{newJob("done", 9, upToDate), newJob("new", 1, unreviewed), newJob("failed", 8, failedBefore), newJob("risky", 5, unreviewed)}
		var planned, gaps []string
		for _, j := range test.rules.plan(scope) {
			planned = append(planned, j.id())
		}
		for _, j := range scope {
			if j.gap != "" {
				gaps = append(gaps, j.id())
			}
		}
		if strings.Join(planned, " ") != test.planned || strings.Join(gaps, " ") != test.gaps {
			t.Errorf("%s: planned %q with gaps %q, want %q with %q", name, planned, gaps, test.planned, test.gaps)
		}
	}
}
