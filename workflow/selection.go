package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

// urgency orders the features of a scope: the lowest goes first.
type urgency int

const (
	interrupted urgency = iota
	unreviewed
	// failedBefore comes after the untried, so that one bad feature cannot starve them.
	// It includes a feature that lacks only its second pass, or only the findings of its answers.
	failedBefore
	// undigested is a review by clawpatch, which does not say what content it read.
	undigested
	// checkedOnly is pending, though this run's lanes have read it: no model has.
	checkedOnly
	heldByOthers
	upToDate
)

// job is a feature in a run's scope, and what became of it.
type job struct {
	*mapper.Feature
	digest  string
	urgency urgency
	// lintOnly is set if the feature is up to date, and in the plan only for the linters' sake.
	lintOnly bool
	// index is the job's place in the plan, from 1, or 0 if it is not planned.
	index int
	// covered is set once every lane has read this content. Until then gap says why not.
	covered bool
	gap     string
	// conflict is why its last claim was refused.
	conflict *state.LockedError
	// announced is set once the wait for it has been reported.
	announced bool
}

// selectJobs fills r.scope with the features that the verdict speaks for, and r.jobs with those to review.
func (r *run) selectJobs(ctx context.Context) error {
	features, err := r.featuresInScope()
	if err != nil {
		return err
	}
	var candidates []*job
	for _, feature := range features {
		j := &job{Feature: feature, digest: contentDigest(feature)}
		r.scope = append(r.scope, j)
		if len(j.Files)+len(j.Deleted) == 0 {
			j.gap = "none of its files can be reviewed in this checkout"
			continue
		}
		j.urgency = r.urgencyOf(ctx, j)
		// A whole-file review never saw the removed lines, so it does not cover a diff.
		j.covered = j.urgency >= checkedOnly && (r.diff == nil || r.options.Limit > 0 && r.isAnswered(ctx, j))
		// A linter reads the whole tree, so a change elsewhere can give this feature a result.
		j.lintOnly = j.urgency == upToDate && !r.options.forced() && r.panel.hasLinter()
		if r.options.forced() || j.urgency != upToDate || j.lintOnly {
			candidates = append(candidates, j)
		}
	}
	if err := r.rank(ctx, candidates); err != nil {
		return err
	}
	for i, j := range candidates {
		// No limit holds back what is free. Only a replay shows what stored answers say of this diff.
		if r.options.Limit == 0 || i < r.options.Limit || j.lintOnly || j.covered && r.diff != nil {
			j.index, j.covered = len(r.jobs)+1, false
			r.jobs = append(r.jobs, j)
		} else if !j.covered {
			j.gap = fmt.Sprintf("beyond this run's limit of %d; --all or --limit takes more", r.options.Limit)
		}
	}
	return nil
}

// rank puts the riskiest first. Under a limit, what is most due and not held goes before that.
func (r *run) rank(ctx context.Context, jobs []*job) error {
	if r.options.Features != nil {
		return nil
	}
	limited := r.options.Limit > 0 && r.options.Limit < len(jobs)
	if limited {
		locks, err := r.store.Locks(ctx)
		if err != nil {
			return fmt.Errorf("read the locks: %w", err)
		}
		for _, j := range jobs {
			if slices.ContainsFunc(locks, func(l state.LockStatus) bool { return !l.Stale && l.Name == j.Record.ID }) {
				j.urgency = heldByOthers
			} else if !j.covered && j.urgency > undigested {
				j.urgency = undigested
			}
		}
	}
	slices.SortStableFunc(jobs, func(a, b *job) int {
		if (limited || r.diff == nil) && a.urgency != b.urgency {
			return cmp.Compare(a.urgency, b.urgency)
		}
		return cmp.Compare(b.Risk, a.Risk)
	})
	return nil
}

func (r *run) urgencyOf(ctx context.Context, j *job) urgency {
	stored := r.survey.stored[j.Record.ID]
	lostFinding := slices.ContainsFunc(stored.FindingIDs, func(id string) bool { return !r.known.index.Knows(id) })
	missingLane := slices.ContainsFunc(r.panel.lanes, func(l *lane) bool { return !slices.Contains(stored.ReviewedLanes, l.name) })
	tracked := r.place.tracked["features/"+stored.ID+".json"]
	switch {
	case stored.Status == state.FeatureClaimed:
		return interrupted
	case stored.Status == state.FeatureError:
		return failedBefore
	case r.options.Fresh, lostFinding, stored.ID == "", stored.Status == state.FeatureSkipped:
		return unreviewed
	case stored.ReviewedDigest == "" && stored.Status != state.FeaturePending:
		return undigested
	case stored.ReviewedDigest != j.digest, missingLane:
		return unreviewed
	case tracked && (!r.panel.hasModel() || !r.isAnswered(ctx, j)):
		// The checkout may have written this record. Only our own answers show a review.
		return unreviewed
	case tracked && r.lacksFindings(ctx, j), r.options.Verify && !slices.Contains(stored.ReviewedLanes, verifyLane):
		return failedBefore
	case stored.Status == state.FeaturePending:
		return checkedOnly
	default:
		return upToDate
	}
}

// lacksFindings reports whether the stored answers about j found more than the store has.
// A cache may outlive the findings, and then an answer does not show that it was committed.
func (r *run) lacksFindings(ctx context.Context, j *job) bool {
	from, err := r.readSource(ctx, j)
	if err != nil {
		return true
	}
	questions, err := r.questionsFor(ctx, j, from)
	var answers [][]answer.Finding
	for _, q := range questions {
		if q.answer != nil {
			answers = append(answers, q.answer.Findings)
		}
	}
	found := r.known.index.Identify(answers)
	kept := min(len(found), r.settings.File.Review.MaxFindingsPerFeature)
	known := slices.DeleteFunc(found, func(match anchor.Match) bool { return !r.known.index.Knows(match.ID) })
	return err != nil || len(known) < kept
}

// laneNames are the passes that a feature needs in order to be up to date for this run.
func (r *run) laneNames() []string {
	var names []string
	for _, l := range r.panel.lanes {
		names = append(names, l.name)
	}
	if r.options.Verify {
		names = append(names, verifyLane)
	}
	return names
}

func (r *run) featuresInScope() ([]*mapper.Feature, error) {
	features, err := r.namedFeatures()
	if err != nil {
		return nil, err
	}
	if r.diff != nil {
		dependents := r.dependents()
		features = slices.DeleteFunc(features, func(f *mapper.Feature) bool { return !r.isChanged(f) && !dependents[f.Record.ID] })
	}
	if r.options.Project != "" {
		if r.project, err = r.survey.project(r.options.Project); err != nil {
			return nil, err
		}
		inProject := func(file string) bool { return r.survey.ProjectOf(file) == r.project }
		features = slices.DeleteFunc(features, func(f *mapper.Feature) bool { return !slices.ContainsFunc(pathsOf(f), inProject) })
	}
	return features, nil
}

// namedFeatures returns the features that the options name, or all if they name none.
func (r *run) namedFeatures() ([]*mapper.Feature, error) {
	var features []*mapper.Feature
	if r.options.Features == nil {
		for i := range r.survey.Features {
			features = append(features, &r.survey.Features[i])
		}
		return features, nil
	}
	seen := map[string]bool{}
	for _, id := range r.options.Features {
		feature, found := r.survey.named(id, r.options.Features)
		if !found {
			return nil, config.Invalid("feature not found: %.200q; --feature and --feature-list take ids as `%s review --all --dry-run` lists them",
				id, r.Workspace.options.Program)
		}
		if !seen[id] {
			seen[id], features = true, append(features, feature)
		}
	}
	return features, nil
}

func (r *run) isChanged(feature *mapper.Feature) bool {
	return slices.ContainsFunc(pathsOf(feature), func(file string) bool {
		_, changed := r.diff.Change(file)
		return changed
	})
}

// dependents holds the ids of the features that use a changed one, if the options want them.
func (r *run) dependents() map[string]bool {
	ids := map[string]bool{}
	for id, feature := range r.survey.byID {
		if r.options.WithDependents && r.isChanged(feature) {
			for _, dependent := range r.survey.Dependents(id) {
				ids[dependent] = true
			}
		}
	}
	return ids
}
