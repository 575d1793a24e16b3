package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/state"
)

// storeChange writes the change's findings and its record under closing, and returns what each feature is to commit.
func (r *run) storeChange(ctx, closing context.Context, out *pipeline.Outcome, first *job) (map[*job]*result, error) {
	c := r.change
	c.AddReadings(out)
	c.summary = c.Summary(out)
	c.candidates = slices.DeleteFunc(out.Candidates, func(candidate findings.Candidate) bool {
		return candidate.From == nil && !r.speaksFor(findings.CitedPath(&candidate.Finding))
	})
	out.Candidates, c.isJudged = c.candidates, true
	coverage := c.Coverage()
	r.tallyChange(out, coverage)
	if r.pipeline.Progress(ctx, out, nil).IsComplete() {
		c.isAnswered = true
		r.supersede()
	}
	if err := r.saveChange(closing, coverage, first); err != nil {
		return nil, err
	}

	listed := map[string][]state.Finding{}
	for _, candidate := range c.candidates {
		if _, isOurs := candidate.Facts(); candidate.Dropped == "" && (isOurs || candidate.From != nil) {
			listed[candidate.Finding.FeatureID] = append(listed[candidate.Finding.FeatureID], candidate.Finding)
		}
	}
	results := map[*job]*result{}
	for _, j := range r.selected.planned {
		paths := featuremap.PathsOf(j.feature)
		read := &result{Progress: r.pipeline.Progress(ctx, out, paths), listed: listed[j.id()], isWhole: !r.options.readsChange() && r.lanes.HasModel()}
		read.isVerified = r.options.Verify && read.IsComplete() && out.Unverified == 0
		if c.ReadsUnits() {
			read.Keys = nil
			for _, path := range paths {
				for _, reading := range coverage.ByPath[path] {
					read.Keys = append(read.Keys, reading.ID)
				}
			}
		}
		var err error
		if read.lost, err = r.catchUp(ctx, r.checkoutMap.Stored[j.id()]); err != nil {
			return nil, err
		}
		results[j] = read
		delete(listed, j.id())
	}
	return results, r.listInOtherFeatures(closing, listed)
}

// tallyChange counts what this round's answers leave out, and what the earlier ones that still count did.
func (r *run) tallyChange(out *pipeline.Outcome, coverage pipeline.Coverage) {
	read := &result{reviewers: out.Reviewers()}
	read.dropped, read.unrefuted = out.Drops()
	for _, reading := range coverage.All {
		if reading.At != r.change.Round.At {
			r.asker.CountReuse(1)
			read.dropped, read.unrefuted = append(read.dropped, reading.Dropped...), append(read.unrefuted, reading.Dropped...)
			read.reviewers = append(read.reviewers, reading.By)
		}
	}
	r.tally.add(read)
}

// supersede ends the findings that an earlier review of this work made outside the record, and that this one lacks.
func (r *run) supersede() {
	c := r.change
	for _, stored := range c.Unrecorded {
		isListed := slices.ContainsFunc(c.candidates, func(candidate findings.Candidate) bool {
			f := &candidate.Finding
			return f.ID == stored.ID || f.Status.Unresolved() && f.Title == stored.Title && findings.CitedPath(f) == findings.CitedPath(stored)
		})
		hasRun := !slices.ContainsFunc(stored.Lanes, func(lane string) bool { return lane != findings.BuiltinLane && !slices.Contains(c.Round.Lanes, lane) })
		if !isListed && hasRun && stored.Status.Unresolved() && !r.selected.limited && r.speaksFor(findings.CitedPath(stored)) {
			c.superseded = append(c.superseded, c.Supersede(stored))
		}
	}
}

// saveChange stores the findings, and with them the record if the run is a round.
func (r *run) saveChange(ctx context.Context, coverage pipeline.Coverage, first *job) error {
	s, c := r.session, r.change
	record := c.Round.Record
	saving := history.Saving{
		Store: s.Store, Name: r.changeName, RunID: r.id, Wait: s.Settings.Locks.Wait, Waiting: r.monitor.lockReporter(EventLockWait, first),
		Findings: c.superseded,
	}
	for _, candidate := range c.candidates {
		facts, isOurs := candidate.Facts()
		if !isOurs {
			continue
		}
		if candidate.Dropped == "" {
			stored, _ := r.stored.Get(facts.ID)
			saving.Findings = append(saving.Findings, findings.ForTable(facts, stored, r.id, r.stored.Version.Tree))
		}
		// A model's finding that was only cut is kept, since nothing would report it again under a lower threshold.
		isKept := candidate.Dropped == "" || candidate.IsCut && !candidate.IsToolsAlone()
		if facts.Change == record.Name && isKept {
			record.Replace(facts)
		}
	}
	if r.writesRecord() {
		r.addRound(coverage)
		saving.Record, saving.Tidy = record, func(merged *findings.Record) { merged.Compact(c.Round.Units) }
	} else {
		saving.Name += r.stored.Version.Tree // Such runs share no record, so they need not wait for each other.
	}
	if saving.Record == nil && len(saving.Findings) == 0 {
		return nil
	}
	return saving.Save(ctx)
}

// addRound notes the run in the record, unless it only repeats the last round.
func (r *run) addRound(coverage pipeline.Coverage) {
	round, record := r.change.Round, r.change.Round.Record
	facts := findings.RoundFacts{
		At: round.At, Head: r.session.Head.Commit, Base: r.session.Base(), Summary: r.change.summary, Usage: r.asker.Usage(),
		Reviewer:     strings.TrimSuffix(string(r.lanes.Provider)+":"+r.lanes.Model(), ":"),
		Milliseconds: time.Since(r.started).Milliseconds(),
	}
	if coverage.IsComplete {
		facts.State = findings.StateOf(round.Units)
	}
	hasRead := slices.ContainsFunc(coverage.All, func(reading *findings.Reading) bool { return reading.At == round.At })
	if last := len(record.Rounds) - 1; last >= 0 && !hasRead && facts.Usage.Calls == 0 {
		if before := record.Rounds[last]; before.Head == facts.Head && before.Base == facts.Base && before.State == facts.State {
			return
		}
	}
	record.Rounds, record.Tip = append(record.Rounds, facts), cmp.Or(round.Tip(), record.Tip)
	if coverage.IsComplete {
		record.Last = &findings.LastRound{At: round.At, Head: facts.Head, Units: findings.CodeUnits(round.Units)}
	}
}

// listInOtherFeatures gives the findings in files that the change does not touch to the features that own those.
func (r *run) listInOtherFeatures(ctx context.Context, listed map[string][]state.Finding) error {
	delete(listed, "")
	return r.session.Store.Features().Upsert(ctx, slices.Sorted(maps.Keys(listed)), func(id string, record *state.Feature) error {
		// A map of only the change's folders has not stored the others' features.
		if owner, owned := r.checkoutMap.Owner(findings.CitedPath(&listed[id][0])); owned && owner.Record.ID == id && record.ID == "" {
			featuremap.Describe(record, owner.Record)
		}
		if record.ID == "" {
			return nil
		}
		listFindings(record, listed[id])
		if needsFix := r.needsFix(record, listed[id]); needsFix && featuremap.IsFinished(record.Status) {
			record.Status = state.FeatureNeedsFix
		} else if !needsFix && record.Status == state.FeatureNeedsFix {
			record.Status = state.FeatureReviewed
		}
		return nil
	})
}
