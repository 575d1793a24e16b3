package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/review"
)

// Plan is what a run would review and what it would cost. Beside an [Estimate] for the whole run, its fields are:
//
//	Commit, Base, Provider  string
//	Lanes                   []string
//	Jobs                    int
//	Features                []PlannedFeature
//	Files                   []PlannedFile  the changed files, if the run asks about the change itself
//	Remaining               int            the features that need a review and are beyond the limit
//	Rules                   []PlannedRule  the team's rules that the questions carry
//	Advice                  []string       what [ReviewOptions.Advise] asked for
type Plan = review.Plan

// PlannedRule is one rule of a [Plan]: its Source, the Paths that it is for, how many Questions carry it,
// its size there in Bytes, and whether it is Cut for want of room.
type PlannedRule = review.PlannedRule

// PlannedFile is one changed file of a [Plan]: its Path, its changed Lines, and why it is LeftOut, if it is.
type PlannedFile = review.PlannedFile

// PlannedFeature is one feature of a [Plan]: its ID, Title, Files and Lines, with its [Estimate].
type PlannedFeature = review.PlannedFeature

// Estimate counts review questions. Linters and second passes are not in it. Its fields are:
//
//	Calls, Answered           int      the questions that would go to a reviewer, and those that the store answers
//	Tokens                    int      the input of each question's first call, at four bytes a token
//	SourceBytes, PromptBytes  int      the size of the owned files, and that of all the questions
//	LikelyTokens              int      all the calls and their replies, going by the reviewer's last answers
//	LikelyIsGuess             bool     set if the state has none of those
//	MostCalls, MostTokens     int      what it takes if the model makes every look-up that it may
//	CostUSD, LikelyCostUSD, MostCostUSD  float64  the price of those tokens, where it is known
type Estimate = review.Estimate

// Plan shows what [Workspace.Review] would do. It asks nothing and writes nothing.
func (w *Workspace) Plan(ctx context.Context, options ReviewOptions) (*Plan, error) {
	if options.PullRequest {
		return nil, config.Invalid("--dry-run asks the forge nothing, so give it --since in place of --pull-request")
	}
	return review.DryRun(ctx, w.shared, options.internal("review"))
}
