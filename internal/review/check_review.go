package review

import (
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/state"
)

// checkReview keeps the findings whose evidence check accepts, and says why it drops the others.
func checkReview(redact func(string) string, review answer.Review, check func(answer.Finding) (answer.Finding, string)) ask.Answer {
	var out ask.Answer
	for _, reason := range review.Rejected {
		out.Dropped = append(out.Dropped, findings.Drop{Reason: redact(reason)})
	}
	for _, reported := range review.Findings {
		if finding, reason := check(reported); reason == "" {
			out.Findings = append(out.Findings, redactFinding(redact, finding))
		} else {
			out.Dropped = append(out.Dropped, findings.Drop{Title: redact(reported.Title), Reason: redact(reason)})
		}
	}
	return out
}

func redactFinding(redact func(string) string, f answer.Finding) answer.Finding {
	for _, field := range []*string{&f.Title, &f.Reasoning, &f.Recommendation, &f.TestAnalysis, &f.MinimumFixScope} {
		*field = redact(*field)
	}
	optional := []*state.OptionalString{&f.Reproduction, &f.SuggestedTest}
	f.Evidence = slices.Clone(f.Evidence)
	for i := range f.Evidence {
		optional = append(optional, &f.Evidence[i].Quote, &f.Evidence[i].Symbol)
	}
	for _, field := range optional {
		*field = state.OptionalString(redact(string(*field)))
	}
	return f
}
