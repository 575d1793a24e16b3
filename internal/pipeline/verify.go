package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/state"
)

// needsSecondPass is false where a person has ruled, and where an earlier second pass stands.
func (p *Pipeline) needsSecondPass(c *findings.Candidate) bool {
	_, isOurs := c.Facts()
	check := c.Finding.Verification
	// A credential is masked, so a second pass could only refute what it cannot see.
	isBuiltin := slices.Equal(c.Finding.Lanes, []string{findings.BuiltinLane})
	isWanted := p.Verify || findings.IsDoubtful(&c.Finding) && c.Gates(p.FailOn)
	return isWanted && !isBuiltin && isOurs && !c.Upheld && c.Finding.Status.Unresolved() && (check == nil || check.Outcome == state.Unverified)
}

// verifyAll gives candidates their second pass side by side, and returns for how many that failed.
// Those are marked unverified.
func (p *Pipeline) verifyAll(ctx context.Context, task *Task, all []*findings.Candidate) (failed int) {
	origins, onCode := map[*findings.Candidate]*findings.Report{}, map[string]int{}
	for _, c := range all {
		origins[c] = originOf(c)
		if c.From == nil && task.codeAround != nil {
			origins[c] = task.codeAround(ctx, c)
		}
		onCode[origins[c].Code]++
	}
	var checking sync.WaitGroup
	lookups := make([][]ask.Lookup, len(all))
	for i, c := range all {
		var files []prompt.File
		for _, piece := range c.Finding.Evidence {
			if file, err := p.showableFile(piece.Path); err == nil {
				files = append(files, file)
			}
		}
		// A finding in a likely secret file is never shown to a model.
		path, code := findings.CitedPath(&c.Finding), origins[c].Code
		if code != "" && !p.Map.View.Withholds(path) || len(files) > 0 && files[0].Path == path {
			checking.Go(func() {
				c.Finding.Verification, lookups[i] = p.verify(ctx, task, c, origins[c], files, code != "" && onCode[code] > 1)
			})
		}
	}
	checking.Wait()
	for i, c := range all {
		switch check := c.Finding.Verification; {
		case check == nil:
		case check.Outcome == state.Unverified:
			failed++
		case task.outside != nil && (check.Outcome == state.Refuted || check.Severity != ""):
			check.Saw = strings.Join(task.sawOutside(c.Finding.Evidence, lookups[i]), "\n")
		}
		findings.Regrade(&c.Finding)
	}
	return failed
}

// sawOutside marks the code that a second pass saw beside the change: around the evidence, and through its look-ups.
func (t *Task) sawOutside(evidence []state.Evidence, lookups []ask.Lookup) (marks []string) {
	const linesAround = 40
	for _, piece := range evidence {
		marks = append(marks, t.outside(piece.Path, int(piece.StartLine)-linesAround, int(piece.EndLine)+linesAround)...)
	}
	for _, lookup := range lookups {
		for _, span := range lookup.Shown {
			marks = append(marks, t.outside(span.Path, span.Start, span.End)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(marks)))
}

func originOf(c *findings.Candidate) *findings.Report { return cmp.Or(c.From, &findings.Report{}) }

// verify returns what a second pass makes of one candidate. sharesCode says that others' prompts start alike.
func (p *Pipeline) verify(ctx context.Context, task *Task, c *findings.Candidate, origin *findings.Report, files []prompt.File, sharesCode bool) (*state.Verification, []ask.Lookup) {
	check := &state.Verification{Outcome: state.Unverified, Basis: task.basis}
	if c.Finding.Anchor != nil {
		check.File = c.Finding.Anchor.File
	}
	client, budget := p.Lanes.verifier, p.Session.Settings.Review.PromptBytes
	if client == nil {
		check.Reason = "a second pass needs a model, and the provider is builtin"
		return check, nil
	}
	asked, err := ask.Shortening{Budget: budget, Within: func(limit int) *ask.Question[ask.Answer] {
		code := origin.Code
		if limit < budget && len(files) > 0 && len(code) > limit/2 {
			code = ""
		}
		text := prompt.Verify(findings.ClaimOf(&c.Finding), files, code, origin.TeamRules, limit)
		if !sharesCode || code == "" {
			text.SharedBytes = 0
		}
		q := p.verification().Question(p.Asker, client, text)
		q.Lease = task.Lease
		return q
	}}.Ask(ctx)
	if err != nil {
		check.Reason = p.Session.Redact(err.Error())
		return check, nil
	}
	stored := asked.Answer
	check.Outcome, check.Reason, check.Answer = stored.Verification.Outcome, stored.Verification.Reason, asked.Key
	if grade := stored.Verification.Severity; check.Outcome == state.Confirmed && grade != "" && grade.Rank() > c.Finding.Severity.Rank() {
		check.Severity = grade
	}
	if (check.Outcome == state.Refuted || check.Severity != "") && task.basis == "" && (client.ReadsCheckout() || len(stored.Lookups) > 0) {
		check.Tree = p.Stored.Version.Tree
	}
	return check, stored.Lookups
}

func (p *Pipeline) verification() ask.Kind[answer.Verification] {
	return ask.Kind[answer.Verification]{
		Name: "verification", Schema: answer.SchemaFor[answer.Verification](), Parse: answer.ParseVerification, Lookups: p.Lookups, Dir: p.Site.Dir,
		Language: p.Session.Settings.Review.Language,
		Keep: func(check answer.Verification) ask.Answer {
			check.Reason = p.Session.Redact(check.Reason)
			return ask.Answer{Verification: &check}
		},
		Fits: func(stored *ask.Answer) bool { return stored.Verification != nil },
		// The guard that an agent's refutation rests on may be in any file.
		CarriesOver: func(stored *ask.Answer) bool {
			return p.Session.Diff == nil && stored.Verification.Outcome == state.Confirmed
		},
	}
}
