package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/lessons"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// ChangeOptions says how a change is read.
type ChangeOptions struct {
	// Record is the change's. The round adds to it.
	Record *findings.Record
	// WholeFeatures has models read all of each feature that the change touches.
	WholeFeatures bool
	// Intent is the author's words on the change. The default is its commit messages.
	Intent string
	// Fresh, unless empty, names a fresh review.
	Fresh string
}

// Change is one round of the session's change. It is not for concurrent use. The caller must close it.
type Change struct {
	Round *findings.Round
	// Wanted lists the changed files that a model should see, and Gaps what of those it cannot.
	Wanted []string
	Gaps   []change.Gap
	// Unrecorded holds the findings that earlier reviews of this work stored, and that are in no record.
	Unrecorded []*state.Finding

	pipeline *Pipeline
	options  ChangeOptions
	code     *change.Change
	base     *history.Base
	intent   func() string
	lessons  func() lessons.Book
	// before is the findings as they stand before any answer.
	before []findings.Candidate
	// whole is nil until the whole change has been divided for a second pass.
	whole []draft
	// ruleDigests holds a digest of the team's rules for each changed file.
	ruleDigests map[string]string
}

// OpenChange reads the change, and relates the record and the stored findings to it. It asks nothing.
func (p *Pipeline) OpenChange(ctx context.Context, options ChangeOptions) (*Change, error) {
	s := p.Session
	c := &Change{pipeline: p, options: options, base: p.Stored.Base(p.Map), Wanted: change.Wanted(s.Diff, p.Map.Result), ruleDigests: map[string]string{}}
	c.intent = sync.OnceValue(func() string { return readIntent(ctx, s, options.Intent) })
	c.lessons = sync.OnceValue(func() lessons.Book { return readLessons(ctx, s) })
	c.Round = &findings.Round{
		Record: options.Record, RunID: p.RunID, At: options.Record.NextTime(), Diff: s.Diff, IsNarrowed: len(s.Scope.Paths) > 0,
		Reserved: map[string]bool{}, Lanes: p.Lanes.Names(false),
	}
	// Git answers while the files are read.
	var identifying sync.WaitGroup
	identifying.Go(func() { _ = p.Stored.Identify() }) // The error is returned below.
	err := c.readCode(ctx)
	identifying.Wait()
	if err = cmp.Or(err, p.Stored.Identify()); err == nil {
		err = c.relateStored(ctx, true)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.Round.Start(p.Stored.Version, c.base.Past())
	c.checkReadings(ctx)
	c.Round.Basis = c.basis(nil)
	c.before = c.Round.Judge(nil, nil)
	if forced := c.unitsOfEdited(); len(forced) > 0 {
		c.Round.Basis = c.basis(forced)
	}
	return c, nil
}

// Close ends the git process that reads the base, if one was needed.
func (c *Change) Close() { c.base.Close() }

func (c *Change) readCode(ctx context.Context) error {
	p, s := c.pipeline, c.pipeline.Session
	room, err := p.room(prompt.Change)
	if err != nil {
		return err
	}
	c.code, err = change.Read(ctx, change.Input{
		Checkout: s.Checkout, View: p.Map.View, Diff: s.Diff, Paths: c.Wanted, Hide: p.Map.Excludes, IsLockfile: p.Map.IsLockfile,
		Room: room, Rules: p.Rules, RuleLimit: rules.Limit(s.Settings.Review.PromptBytes),
	})
	if err != nil {
		return err
	}
	round := c.Round
	round.Units = c.code.Units
	if c.ReadsUnits() {
		c.Gaps = c.code.Gaps
	}
	if !round.IsNarrowed {
		// A unit whose code is still there has gone into the base.
		round.TakenBack = slices.DeleteFunc(round.Record.TakenBack(round.Units), func(unit *change.Unit) bool { return c.code.Has(unit.Block) })
	}
	for _, unit := range slices.Concat(round.Units, round.TakenBack) {
		if _, known := c.ruleDigests[unit.Path]; !known {
			changed, _ := s.Diff.Change(unit.Path)
			c.ruleDigests[unit.Path] = ""
			if rules := c.code.RulesFor(unit.Path, cmp.Or(changed.OldPath, unit.Path)).Text(); rules != "" {
				c.ruleDigests[unit.Path] = text.ShortDigest(rules)
			}
		}
	}
	return nil
}

// ReadsUnits reports whether models are shown the change itself, so that the record can tell what they have read.
func (c *Change) ReadsUnits() bool { return !c.options.WholeFeatures && c.pipeline.Lanes.HasModel() }

// relateStored sorts the stored findings that were read since its last call. Only the first may add to the record.
func (c *Change) relateStored(ctx context.Context, isFirst bool) error {
	round, record := c.Round, c.Round.Record
	inherited, others, err := c.base.Relate(ctx, record)
	round.Inherited = append(round.Inherited, inherited...)
	for _, stored := range others {
		isOwn := stored.Change == record.Name && record.Name != findings.Unnamed
		switch {
		case !isFirst:
		case isOwn || record.Has(stored.ID):
			record.TakeDecisions(stored)
			c.base.TakeUnrecorded(record, stored)
		default:
			c.base.Adopt(record, stored)
		}
		switch {
		case record.Has(stored.ID):
		case findings.IsDismissal(stored.Status):
			round.Reserved[stored.ID] = true // A new finding must not inherit another change's dismissal with its id.
		case isOwn || stored.Change == findings.Unnamed && c.base.IsOnOwnCommit(stored):
			c.Unrecorded = append(c.Unrecorded, stored)
		}
	}
	for _, old := range inherited {
		round.Reserved[old.Stored.ID] = true
	}
	return err
}

// Supersede returns one of Unrecorded as fixed.
func (c *Change) Supersede(stored *state.Finding) state.Finding {
	return c.base.Supersede(stored, c.Round.RunID)
}

// readIntent falls back on the change's commit messages, oldest first.
func readIntent(ctx context.Context, s *session.Session, given string) string {
	const maxIntentBytes = 16 << 10
	if given == "" && s.Base() != "" && s.Base() != s.Head.Commit {
		// It is only a hint, so a failure leaves it out.
		out, _ := s.Checkout.Git(ctx, "rev-list", "--no-merges", "--max-count=20", "--reverse", "--format=%B%x00", s.Base()+".."+s.Head.Commit, "--")
		for entry := range strings.SplitSeq(text.Decode(out), "\x00") {
			_, message, _ := strings.Cut(strings.TrimLeft(entry, "\n"), "\n") // The first line names the commit.
			given += message
		}
	}
	return text.Clip(s.Redact(given), maxIntentBytes)
}

// Task returns the round's task, with the answers that are stored. Each batch of features has questions of its own,
// riskiest first. unowned lists the changed files that no feature owns, which go with the last batch.
func (c *Change) Task(ctx context.Context, batches [][]*mapper.Feature, unowned []string) (*Task, error) {
	task := &Task{basis: c.Round.Basis, merge: c.merge, followUp: c.followUp, codeAround: c.codeAround, outside: c.code.OutsideAt}
	var drafts []draft
	if len(batches) == 0 {
		batches = [][]*mapper.Feature{nil}
	}
	for i, features := range batches {
		var paths []string
		for _, feature := range features {
			paths = append(paths, featuremap.PathsOf(feature)...)
		}
		if i == len(batches)-1 {
			paths = append(paths, unowned...)
		}
		next, err := c.drafts(ctx, features, paths, i == len(batches)-1)
		if err != nil {
			return nil, err
		}
		drafts, task.linted = append(drafts, next...), append(task.linted, paths...)
	}
	task.checked = slices.DeleteFunc(slices.Clone(task.linted), func(path string) bool { return !c.IsChecked(path) })
	var err error
	task.Questions, err = findStored(ctx, c.questions(drafts))
	return task, err
}

// IsChecked reports whether the built-in checks read a file. They read every changed text file that the user has not excluded.
func (c *Change) IsChecked(path string) bool {
	_, changed := c.Round.Diff.Change(path)
	skip, _ := c.pipeline.Map.Skip(path)
	return changed && c.pipeline.Map.Snapshot.Has(path) &&
		!slices.Contains([]mapper.SkipReason{mapper.SkipExcluded, mapper.SkipBinary, mapper.SkipUnreadable}, skip.Reason)
}

// merge implements Task.merge.
func (c *Change) merge(ctx context.Context, reports []findings.Report, finished []string) ([]findings.Candidate, error) {
	p, round := c.pipeline, c.Round
	if err := c.relateStored(ctx, false); err != nil {
		return nil, err
	}
	for commit, paths := range round.Comparisons(reports) {
		files := history.FilesAt(ctx, p.Session.Checkout, commit, paths)
		if files == nil {
			commit = round.Record.BaseOf(commit)
			files = history.FilesAt(ctx, p.Session.Checkout, commit, paths)
		}
		if files != nil {
			maps.Copy(files, round.Then[commit])
			round.Then[commit] = files
		}
	}
	// The built-in checks run in every round, whether or not they are a lane.
	candidates := round.Judge(reports, append(finished, findings.BuiltinLane))
	for i := range candidates {
		finding := &candidates[i].Finding
		finding.FeatureID = cmp.Or(p.featureOf(findings.CitedPath(finding)), finding.FeatureID)
		for _, path := range originOf(&candidates[i]).Paths {
			if finding.FeatureID == "" {
				finding.FeatureID = p.featureOf(path)
			}
		}
	}
	return candidates, nil
}
