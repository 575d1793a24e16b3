package pipeline

import (
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// redactReview turns a reply into an answer to store.
func redactReview(redact func(string) string, review answer.Review) ask.Answer {
	const maxSummaryBytes = 600
	out := ask.Answer{Summary: text.Clip(text.OneLine(redact(review.Summary)), maxSummaryBytes)}
	for _, reason := range review.Rejected {
		out.Dropped = append(out.Dropped, state.Drop{Reason: redact(reason), Severity: review.WorstRejected})
	}
	for _, finding := range review.Findings {
		out.Findings = append(out.Findings, redactFinding(redact, finding))
	}
	for _, statement := range review.Earlier {
		statement.ID, statement.Explanation = redact(statement.ID), redact(statement.Explanation)
		statement.Evidence = redactEvidence(redact, statement.Evidence)
		out.Earlier = append(out.Earlier, statement)
	}
	return out
}

func redactFinding(redact func(string) string, f answer.Finding) answer.Finding {
	for _, field := range []*string{&f.Title, &f.Reasoning, &f.Recommendation, &f.TestAnalysis, &f.MinimumFixScope} {
		*field = redact(*field)
	}
	for _, field := range []*state.OptionalString{&f.Reproduction, &f.SuggestedTest, &f.SameAs} {
		*field = state.OptionalString(redact(string(*field)))
	}
	if strings.Contains(redact(string(f.Replacement)), checks.Mask) {
		f.Replacement = "" // With a mask, it would no longer be a fix.
	}
	f.Evidence = redactEvidence(redact, f.Evidence)
	return f
}

func redactEvidence(redact func(string) string, evidence []state.Evidence) []state.Evidence {
	evidence = slices.Clone(evidence)
	for i, piece := range evidence {
		evidence[i].Path = redact(piece.Path)
		evidence[i].Quote, evidence[i].Symbol = state.OptionalString(redact(string(piece.Quote))), state.OptionalString(redact(string(piece.Symbol)))
	}
	return evidence
}
