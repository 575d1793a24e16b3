package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/state"
)

// selection is the result of the select step.
type selection struct {
	// scope is every feature that the verdict speaks for. planned is those to review, in order.
	scope, planned []*job
	// limited is set if the limit is below the number of features in scope.
	limited bool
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
	if s.Diff == nil && len(s.Scope.Paths) > 0 { // A diff holds only the changes within them.
		features = slices.DeleteFunc(features, func(f *mapper.Feature) bool { return !slices.ContainsFunc(featuremap.PathsOf(f), s.Scope.Covers) })
	}
	rules := planRules{
		limit: options.Limit, named: options.Features != nil, diff: s.Diff != nil, linters: r.lanes.HasLinter(), held: map[string]bool{},
	}
	r.selected.limited = options.Limit > 0 && options.Limit < len(features)
	if r.selected.limited {
		locks, err := s.Store.Locks(ctx)
		if err != nil {
			return fmt.Errorf("read the locks: %w", err)
		}
		for _, lock := range locks {
			rules.held[lock.Name] = !lock.Stale
		}
	}
	r.selected.project = project
	if r.change != nil {
		r.change.unowned = r.unownedChanges()
		// A limit means nothing if the whole change would cost nothing.
		if r.selected.limited && r.change.ReadsUnits() && r.isChangeAnswered(ctx, features, r.change.unowned) {
			r.selected.limited, rules.limit = false, 0
		}
	}
	for _, feature := range features {
		r.selected.scope = append(r.selected.scope, r.newJob(ctx, feature))
	}
	r.selected.planned = rules.plan(r.selected.scope)
	var paths []string
	for _, j := range r.selected.planned {
		paths = append(paths, featuremap.PathsOf(j.feature)...)
	}
	if r.change != nil {
		paths = append(paths, r.change.unowned...)
	}
	r.lanes.ChooseLinterHome(paths, s.Diff)
	r.monitor.total = len(r.selected.planned)
	return nil
}

// newJob says how urgent a feature is, and whether what is stored covers it.
func (r *run) newJob(ctx context.Context, feature *mapper.Feature) *job {
	j := &job{feature: feature, digest: featuremap.ContentDigest(feature)}
	switch {
	case len(feature.Files)+len(feature.Deleted) == 0:
		j.gap = "none of its files can be reviewed in this checkout"
	case r.change == nil:
		j.urgency = r.standingOf(ctx, j).urgency()
		j.covered = j.urgency >= checkedOnly
	case r.selected.limited && r.lanes.HasModel() && r.isChangeAnswered(ctx, []*mapper.Feature{feature}, nil):
		j.urgency, j.covered = upToDate, true
	case r.checkoutMap.Stored[j.id()].Status == state.FeatureError:
		j.urgency = failedBefore
	default:
		j.urgency = unreviewed
	}
	return j
}

// isChangeAnswered reports whether the change in some features and files would cost nothing.
func (r *run) isChangeAnswered(ctx context.Context, features []*mapper.Feature, unowned []string) bool {
	batches := [][]*mapper.Feature{features}
	if len(features) == 1 {
		batches = append(batches, nil) // As a run under a limit asks about it.
	}
	task, err := r.change.Task(ctx, batches, unowned)
	return err == nil && pipeline.AllAnswered(task.Questions)
}

// unownedChanges lists the changed files that no feature owns and a lane still reads.
// A model reads links, lockfiles and changes to huge files, and the tools whatever the user has not excluded.
func (r *run) unownedChanges() []string {
	if r.options.Features != nil {
		return nil
	}
	return slices.DeleteFunc(r.session.Diff.Paths(), func(path string) bool {
		skip, skipped := r.checkoutMap.Skip(path)
		_, owned := r.checkoutMap.Owner(path)
		forLinters := r.lanes.HasLinter() && skipped && skip.Reason != mapper.SkipExcluded
		return owned || !r.inScope(path, nil) || !r.isShownToModel(path) && !forLinters && !r.change.IsChecked(path)
	})
}

// isShownToModel reports whether the change to a file is put to a model as such.
func (r *run) isShownToModel(path string) bool {
	if r.change == nil || !r.change.ReadsUnits() {
		return false
	}
	_, wanted := slices.BinarySearch(r.change.Wanted, path)
	return wanted
}

func (r *run) standingOf(ctx context.Context, j *job) standing {
	stored := r.checkoutMap.Stored[j.id()]
	out := standing{
		stored: stored, digest: j.digest, lanes: r.lanes.Names(false), fresh: r.options.Fresh, verify: r.options.Verify,
		lostFinding: slices.ContainsFunc(stored.FindingIDs, func(id string) bool { return !r.stored.Has(id) }),
		tracked:     r.session.Place.Tracked["features/"+stored.ID+".json"],
	}
	out.droppedMayGate = stored.WorstDropped != "" && findings.MayGate(stored.WorstDropped, r.options.FailOn)
	out.refutationLapsed = out.verify && slices.ContainsFunc(stored.FindingIDs, func(id string) bool {
		finding, found := r.stored.Get(id)
		if !found || !findings.IsRefuted(finding) || finding.Verification.Tree == "" {
			return false
		}
		current, holds := r.stored.Current(finding)
		return holds && findings.NeedsAttention(&current)
	})
	if out.tracked && r.lanes.HasModel() {
		task := r.answeredTask(ctx, j)
		out.answered = task != nil
		out.committed = out.answered && r.areCommitted(task.Questions)
	}
	return out
}

// areCommitted reports whether the store has the findings of these answers. A cache may outlive the findings.
func (r *run) areCommitted(questions []*pipeline.Question) bool {
	answers := lists.Map(questions, func(q *pipeline.Question) []answer.Finding { return q.Call.Answer.Findings })
	found := r.stored.Index.Identify(answers)
	kept := min(len(found), r.session.Settings.File.Review.MaxFindingsPerFeature)
	known := slices.DeleteFunc(found, func(match anchor.Match) bool { return !r.stored.Has(match.ID) })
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
		} else if limited && !j.covered && j.urgency > contentUnknown {
			j.urgency = contentUnknown
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int {
		if (limited || !p.diff) && a.urgency != b.urgency {
			return cmp.Compare(a.urgency, b.urgency)
		}
		return cmp.Compare(b.feature.Risk, a.feature.Risk)
	})
}
