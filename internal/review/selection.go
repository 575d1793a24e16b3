package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/session"
)

// selection is the result of the select step.
type selection struct {
	// scope is every feature that the verdict speaks for. planned is those to review, in order.
	scope, planned []*job
	// project is the root of the project that the scope keeps to, or empty.
	project string
}

// selectJobs gathers what the store says of each feature in scope, and has planRules choose among them.
func (r *run) selectJobs(ctx context.Context) error {
	s, options := r.session, &r.options
	features, project, err := featuresInScope(r.checkoutMap, s.Diff, options, s.Options.Program)
	if err != nil {
		return err
	}
	rules := planRules{
		limit: options.Limit, named: options.Features != nil, diff: s.Diff != nil, linters: r.lanes.hasLinter(), held: map[string]bool{},
	}
	if options.Limit > 0 && options.Limit < len(features) {
		locks, err := s.Store.Locks(ctx)
		if err != nil {
			return fmt.Errorf("read the locks: %w", err)
		}
		for _, lock := range locks {
			rules.held[lock.Name] = !lock.Stale
		}
	}
	r.selected.project = project
	for _, feature := range features {
		j := &job{feature: feature, digest: session.ContentDigest(feature)}
		r.selected.scope = append(r.selected.scope, j)
		if len(feature.Files)+len(feature.Deleted) == 0 {
			j.gap = "none of its files can be reviewed in this checkout"
			continue
		}
		j.urgency = r.standingOf(ctx, j).urgency()
		// A review of whole files never saw the removed lines, so it does not cover a diff.
		j.covered = j.urgency >= checkedOnly && (s.Diff == nil || options.Limit > 0 && r.reader.isAnswered(ctx, j))
	}
	r.selected.planned = rules.plan(r.selected.scope)
	r.lanes.chooseLinterHome(r.selected.planned, s.Diff)
	r.monitor.total = len(r.selected.planned)
	return nil
}

func (r *run) standingOf(ctx context.Context, j *job) standing {
	stored := r.checkoutMap.Stored[j.id()]
	out := standing{
		stored: stored, digest: j.digest, lanes: r.lanes.names(false), fresh: r.options.Fresh, verify: r.options.Verify,
		lostFinding: slices.ContainsFunc(stored.FindingIDs, func(id string) bool { return !r.known.Index.Knows(id) }),
		tracked:     r.session.Place.Tracked["features/"+stored.ID+".json"],
	}
	if out.tracked && r.lanes.hasModel() {
		questions, err := r.reader.questions(ctx, j)
		if out.answered = err == nil && allAnswered(questions); out.answered {
			out.committed = r.areCommitted(questions)
		}
	}
	return out
}

// areCommitted reports whether the store has the findings of these answers. A cache may outlive the findings.
func (r *run) areCommitted(questions []*question) bool {
	var answers [][]answer.Finding
	for _, q := range questions {
		answers = append(answers, q.call.Answer.Findings)
	}
	found := r.known.Index.Identify(answers)
	kept := min(len(found), r.session.Settings.File.Review.MaxFindingsPerFeature)
	known := slices.DeleteFunc(found, func(match anchor.Match) bool { return !r.known.Index.Knows(match.ID) })
	return len(known) >= kept
}

// planRules decides which features of a scope are reviewed, and in what order.
type planRules struct {
	// limit is the most features to pay for, or zero.
	limit int
	// named and diff say how the features were selected. Either selects them whatever was reviewed before.
	named, diff bool
	linters     bool
	// held holds the ids of the features that another run is reviewing.
	held map[string]bool
}

// plan numbers the jobs to review and returns them. It gives a gap to those that the limit leaves out.
func (p planRules) plan(scope []*job) (planned []*job) {
	var candidates []*job
	for _, j := range scope {
		if j.gap != "" {
			continue
		}
		// A linter reads the whole tree, so a change elsewhere can give this feature a result.
		j.lintOnly = j.urgency == upToDate && !p.named && !p.diff && p.linters
		if p.named || p.diff || j.urgency != upToDate || j.lintOnly {
			candidates = append(candidates, j)
		}
	}
	if !p.named {
		p.rank(candidates)
	}
	for i, j := range candidates {
		// The limit does not count features that cost nothing. In a diff run, even an answered
		// feature is planned, since only its answers say what the change did to it.
		if p.limit == 0 || i < p.limit || j.lintOnly || j.covered && p.diff {
			j.index, j.covered = len(planned)+1, false
			planned = append(planned, j)
		} else if !j.covered {
			j.gap = fmt.Sprintf("beyond this run's limit of %d; --all or --limit takes more", p.limit)
		}
	}
	return planned
}

// rank puts the riskiest first. Under a limit, what is most due and not held goes before that.
func (p planRules) rank(jobs []*job) {
	limited := p.limit > 0 && p.limit < len(jobs)
	for _, j := range jobs {
		if limited && p.held[j.id()] {
			j.urgency = heldByOthers
		} else if limited && !j.covered && j.urgency > undigested {
			j.urgency = undigested
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int {
		if (limited || !p.diff) && a.urgency != b.urgency {
			return cmp.Compare(a.urgency, b.urgency)
		}
		return cmp.Compare(b.feature.Risk, a.feature.Risk)
	})
}
