package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/npm"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// judge is the judge step.
type judge struct {
	session  *session.Session
	snapshot *repo.Snapshot
	known    *findings.Known
	// registry is nil unless findings are checked against the npm registry.
	registry *npm.Verifier
	// verifier is nil unless findings get a second pass.
	verifier *verifier
}

// judgement is what a feature's answers amount to.
type judgement struct {
	read     *featureResult
	findings []state.Finding
	// dropped are findings of the answers that were not kept.
	dropped []findings.Drop
	// lost are ids in the feature's record whose findings are gone or unreadable.
	lost []string
	// verified is set if every finding had its second pass. unverified counts those whose pass failed.
	verified   bool
	unverified int
}

// judge turns answers into findings. record is the feature as it is stored now. Only the second pass costs money.
func (g *judge) judge(ctx context.Context, j *job, record state.Feature, read *featureResult) (*judgement, error) {
	looking, done := g.session.Closing(ctx)
	lost, err := g.session.CatchUp(looking, g.known, record.FindingIDs)
	done()
	if err != nil {
		return nil, err
	}
	out := &judgement{read: read, lost: lost, dropped: slices.Clone(read.dropped)}
	for _, finding := range g.known.Merge(read.reports, read.finished) {
		if g.registry != nil {
			if reason, refuted := g.registry.Refutes(ctx, findings.ClaimOf(&finding)); refuted {
				out.dropped = append(out.dropped, findings.Drop{Title: finding.Title, Reason: reason})
				continue
			}
		}
		finding.FeatureID = j.id()
		out.findings = append(out.findings, finding)
	}
	g.limitAndVerify(ctx, out)
	for i := range out.dropped {
		out.dropped[i].Feature = j.id()
	}
	return out, nil
}

// limitAndVerify keeps the worst findings and gives them their second pass. Each that is refuted makes room for the next.
func (g *judge) limitAndVerify(ctx context.Context, out *judgement) {
	limit := findings.Limit{
		Max: g.session.Settings.File.Review.MaxFindingsPerFeature, IsDismissed: g.known.IsDismissed, IsExisting: g.isExisting,
	}
	slices.SortStableFunc(out.findings, findings.WorstFirst)
	kept, cut := limit.Apply(out.findings)
	for checked := 0; g.verifier != nil && checked < len(kept); {
		out.unverified += g.verifier.verifyAll(ctx, kept[checked:], g.isDecided)
		checked = len(kept)
		kept, cut = limit.Apply(slices.Concat(kept, cut))
	}
	out.findings, out.verified = kept, g.verifier != nil && out.read.isComplete() && out.unverified == 0
	reason := fmt.Sprintf("beyond the worst %d of this feature (review.maxFindingsPerFeature)", limit.Max)
	for _, finding := range cut {
		out.dropped = append(out.dropped, findings.Drop{Title: finding.Title, Reason: reason})
	}
}

// isExisting reports whether a diff run's finding cites nothing that the change touched.
func (g *judge) isExisting(finding *state.Finding) bool {
	return g.session.Diff != nil && !findings.TouchesChange(finding.Evidence, g.session.Diff, g.snapshot)
}

// isDecided reports whether a person has dismissed a finding, or has triaged it as open on this
// very content. Either overrules a second pass.
func (g *judge) isDecided(finding *state.Finding) bool {
	if g.known.IsDismissed(finding) {
		return true
	}
	stored, found := g.known.Get(finding.ID)
	if !found || len(stored.History) == 0 {
		return false
	}
	last := stored.History[len(stored.History)-1]
	digest, _ := g.snapshot.Digest(findings.CitedPath(finding)) // A deleted file has none.
	return last.Kind == state.DecisionTriage && last.Status == state.FindingOpen && last.File == digest
}
