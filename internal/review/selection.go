package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// selection is the result of the select step.
type selection struct {
	// scope is every feature that the verdict speaks for. planned is those to review, in order.
	scope, planned []*job
	// others are jobs that stand for no feature under review.
	others []*job
	// limited is set if the limit is below the number of features in scope.
	limited bool
	// project is the root of the project that the scope keeps to, or empty.
	project string
}

// all returns every job that took part in the run, or should have.
func (s *selection) all() []*job { return slices.Concat(s.scope, s.others) }

// selectJobs gathers what the store says of each feature in scope, and has planRules choose among them.
func (r *run) selectJobs(ctx context.Context) error {
	s, options := r.session, &r.options
	features, project, err := featuresInScope(r.checkoutMap, s.Diff, options, s.Options.Program)
	if err != nil {
		return err
	}
	if s.Diff == nil && len(s.Scope.Paths) > 0 { // A diff holds only the changes within them.
		features = slices.DeleteFunc(features, func(f *mapper.Feature) bool { return !slices.ContainsFunc(session.PathsOf(f), s.Scope.Covers) })
	}
	rules := planRules{
		limit: options.Limit, named: options.Features != nil, diff: s.Diff != nil, linters: r.lanes.hasLinter(), held: map[string]bool{},
	}
	if r.selected.limited = options.Limit > 0 && options.Limit < len(features); r.selected.limited {
		locks, err := s.Store.Locks(ctx)
		if err != nil {
			return fmt.Errorf("read the locks: %w", err)
		}
		for _, lock := range locks {
			rules.held[lock.Name] = !lock.Stale
		}
	}
	r.selected.project = project
	if r.selected.limited && r.reader.change != nil && r.isChangeAnswered(ctx, features) {
		r.selected.limited, rules.limit = false, 0
	}
	for _, feature := range features {
		j := &job{feature: feature, digest: session.ContentDigest(feature)}
		r.selected.scope = append(r.selected.scope, j)
		if len(feature.Files)+len(feature.Deleted) == 0 {
			j.gap = "none of its files can be reviewed in this checkout"
			continue
		}
		if r.reader.change != nil {
			j.kind, j.urgency = changedFeature, unreviewed
			if j.covered = r.selected.limited && r.reader.isAnswered(ctx, j); j.covered {
				j.urgency = upToDate
			} else if r.checkoutMap.Stored[j.id()].Status == state.FeatureError {
				j.urgency = failedBefore
			}
			continue
		}
		j.urgency = r.standingOf(ctx, j).urgency()
		// A review of whole files never saw the removed lines, so it does not cover a diff.
		j.covered = j.urgency >= checkedOnly && (s.Diff == nil || options.Limit > 0 && r.reader.isAnswered(ctx, j))
	}
	r.selected.planned = rules.plan(r.selected.scope)
	if unowned := r.unownedChanges(); unowned != nil {
		r.selected.others = []*job{unowned}
	}
	r.lanes.chooseLinterHome(slices.Concat(r.selected.planned, r.selected.others), s.Diff)
	r.monitor.total = len(r.selected.planned)
	return nil
}

// isChangeAnswered reports whether a run with no limit would cost nothing.
func (r *run) isChangeAnswered(ctx context.Context, features []*mapper.Feature) bool {
	var jobs []*job
	for _, feature := range features {
		jobs = append(jobs, &job{feature: feature, kind: changedFeature})
	}
	if unowned := r.unownedChanges(); unowned != nil {
		jobs = append(jobs, unowned)
	}
	questions, err := r.reader.change.questions(ctx, jobs)
	return err == nil && allAnswered(questions)
}

// unownedChanges returns a job for the changed files that no feature owns and a lane still reads, or nil.
// A model reads links and changes to huge files. A linter needs such a job if there is no other to run it.
func (r *run) unownedChanges() *job {
	if r.options.Features != nil {
		return nil
	}
	forLinters := r.lanes.hasLinter() && len(r.selected.planned) == 0
	feature := &mapper.Feature{Record: state.Feature{Title: "files that no feature owns"}}
	for _, path := range r.reader.changedPaths(nil) {
		skip, skipped := r.checkoutMap.Skip(path)
		forModel := r.reader.change != nil && r.reader.change.wanted[path]
		if _, owned := r.checkoutMap.Owner(path); !owned && r.inScope(path, nil) && (forModel || forLinters && skipped && skip.Reason != mapper.SkipExcluded) {
			feature.Files = append(feature.Files, mapper.File{Path: path})
		}
	}
	if len(feature.Files) == 0 {
		return nil
	}
	return &job{feature: feature, kind: unownedFiles}
}

func (r *run) standingOf(ctx context.Context, j *job) standing {
	stored := r.checkoutMap.Stored[j.id()]
	out := standing{
		stored: stored, digest: j.digest, lanes: r.lanes.names(false), fresh: r.options.Fresh, verify: r.options.Verify,
		lostFinding: slices.ContainsFunc(stored.FindingIDs, func(id string) bool { return !r.known.Index.Knows(id) }),
		tracked:     r.session.Place.Tracked["features/"+stored.ID+".json"],
	}
	out.droppedMayGate = stored.WorstDropped != "" && findings.MayGate(stored.WorstDropped, r.options.FailOn)
	out.refutationLapsed = out.verify && slices.ContainsFunc(stored.FindingIDs, func(id string) bool {
		finding, found := r.known.Get(id)
		if !found || !findings.IsRefuted(finding) || finding.Verification.Tree == "" {
			return false
		}
		current, holds := r.known.Current(finding)
		return holds && findings.NeedsAttention(&current)
	})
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
