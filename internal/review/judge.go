package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/npm"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// judge is the judge step.
type judge struct {
	session *session.Session
	known   *findings.Known
	rules   findings.Rules
	failOn  state.Severity
	// registry is nil unless findings are checked against the npm registry.
	registry *npm.Verifier
	// verifier is nil unless findings get a second pass.
	verifier *verifier
}

// judgement is what a feature's answers amount to.
type judgement struct {
	read     *featureResult
	reported []findings.Reported
	// entries are what to store of those.
	entries []findings.Entry
	// dropped are findings of the answers that were not kept. unweighed is those of them that nothing refuted.
	dropped, unweighed []state.Drop
	// lost are ids in the feature's record whose findings are gone or unreadable.
	lost []string
	// verified is set if every finding had its second pass. unverified counts those whose pass failed.
	verified   bool
	unverified int
}

// judge turns answers into findings. record is the feature as it is stored now. Only the second pass costs money.
func (g *judge) judge(ctx context.Context, j *job, record state.Feature, read *featureResult) (*judgement, error) {
	looking, done := g.session.Closing(ctx)
	var lost []string
	err := g.session.LoadFindingsIn(looking, citedPaths(read.reports))
	if err == nil {
		lost, err = g.session.CatchUp(looking, g.known, record.FindingIDs)
	}
	done()
	if err != nil {
		return nil, err
	}
	out := &judgement{read: read, lost: lost}
	for _, drop := range read.dropped {
		drop.Feature = j.id()
		out.unweighed = append(out.unweighed, drop)
	}
	for _, reported := range g.rules.Weigh(read.reports, read.finished) {
		reported.Finding.FeatureID = j.id()
		if g.registry != nil {
			if reason, refuted := g.registry.Refutes(ctx, findings.ClaimOf(&reported.Finding)); refuted {
				out.dropped = append(out.dropped, dropOf(&reported.Finding, reason))
				continue
			}
		}
		out.reported = append(out.reported, reported)
	}
	g.limitAndVerify(ctx, j, out)
	out.dropped = slices.Concat(out.unweighed, out.dropped)
	for i := range out.reported {
		out.entries = append(out.entries, g.rules.Entry(&out.reported[i], j.digest))
	}
	return out, nil
}

func citedPaths(reports []findings.Report) (paths []string) {
	for _, report := range reports {
		for _, finding := range report.Findings {
			for _, evidence := range finding.Evidence {
				paths = append(paths, evidence.Path)
			}
		}
	}
	return paths
}

func dropOf(finding *state.Finding, reason string) state.Drop {
	return state.Drop{Feature: finding.FeatureID, Title: finding.Title, Reason: reason, Severity: finding.Severity}
}

// limitAndVerify keeps the worst findings and gives them their second pass. Each that is refuted makes room for the next.
func (g *judge) limitAndVerify(ctx context.Context, j *job, out *judgement) {
	allowance := g.session.Settings.File.Review.MaxFindingsPerFeature
	slices.SortStableFunc(out.reported, findings.WorstFirst)
	kept, cut := findings.Limit(out.reported, allowance, g.failOn)
	for checked := 0; g.verifier != nil && checked < len(kept); {
		out.unverified += g.verifier.verifyAll(ctx, j, kept[checked:])
		checked = len(kept)
		kept, cut = findings.Limit(slices.Concat(kept, cut), allowance, g.failOn)
	}
	out.reported, out.verified = kept, g.verifier != nil && out.read.isComplete() && out.unverified == 0
	reason := fmt.Sprintf("beyond the worst %d of this feature (review.maxFindingsPerFeature)", allowance)
	for _, reported := range cut {
		if drop := dropOf(&reported.Finding, reason); reported.Existing {
			out.dropped = append(out.dropped, drop)
		} else {
			out.unweighed = append(out.unweighed, drop)
		}
	}
}

// worstUnweighed returns the worst severity that a finding which was not kept may have, or "".
func (j *judgement) worstUnweighed() (worst state.Severity) {
	for _, drop := range j.unweighed {
		worst = worse(worst, cmp.Or(drop.Severity, state.SeverityCritical))
	}
	return worst
}

// worse returns the worse of two severities, of which either may be empty.
func worse(a, b state.Severity) state.Severity {
	if a == "" || b != "" && b.Rank() < a.Rank() {
		return b
	}
	return a
}
