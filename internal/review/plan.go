package review

import "math"

// Plan is what a run would review and what it would cost.
type Plan struct {
	Commit   string           `json:"commit,omitempty"`
	Base     string           `json:"base,omitempty"`
	Provider string           `json:"provider"`
	Lanes    []string         `json:"lanes"`
	Jobs     int              `json:"jobs"`
	Features []PlannedFeature `json:"features"`
	// Files are those of the change, if the run asks about the change itself.
	Files []PlannedFile `json:"files,omitempty"`
	// Remaining counts the features that need a review and are beyond the limit.
	Remaining int `json:"remaining"`
	// Rules are the team's rules that the questions carry.
	Rules []PlannedRule `json:"rules"`
	Estimate
	// Advice holds what Options.Advise asked for.
	Advice []string `json:"advice,omitempty"`
}

// PlannedFile is one changed file of a [Plan].
type PlannedFile struct {
	Path  string `json:"path"`
	Lines int    `json:"lines"`
	// LeftOut says what of it no model would read, and why.
	LeftOut string `json:"leftOut,omitempty"`
}

// PlannedRule is one rule of a [Plan].
type PlannedRule struct {
	// Source is a rule file, or a place in a list of rules.
	Source string `json:"source"`
	// Paths is the folder or the patterns that the rule is for. None means every file.
	Paths []string `json:"paths"`
	// Questions counts the prompts that carry it, and Bytes is its size there.
	Questions int `json:"questions"`
	Bytes     int `json:"bytes"`
	// Cut is set if a prompt has no room for all of it.
	Cut bool `json:"cut"`
}

// PlannedFeature is one feature of a [Plan].
type PlannedFeature struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Files int    `json:"files"`
	Lines int    `json:"lines"`
	Estimate
}

// Estimate counts review questions. Linters and second passes are not in it.
type Estimate struct {
	// Calls would go to a reviewer, and Answered would come from the store.
	Calls    int `json:"calls"`
	Answered int `json:"answered"`
	// Tokens is the input of each question's first call, at four bytes a token.
	Tokens int `json:"estimatedTokens"`
	// SourceBytes is the size of the owned files, and PromptBytes that of all the questions.
	SourceBytes int `json:"sourceBytes"`
	PromptBytes int `json:"promptBytes"`
	// LikelyTokens has all the calls and their replies, going by the reviewer's last answers in this state.
	// LikelyIsGuess says that there are none.
	LikelyTokens  int  `json:"likelyTokens"`
	LikelyIsGuess bool `json:"likelyIsGuess,omitempty"`
	// MostCalls and MostTokens are reached if the model makes every look-up that it may.
	MostCalls  int `json:"mostCalls"`
	MostTokens int `json:"mostTokens"`
	// These price the tokens, for the models whose price is known.
	CostUSD       float64 `json:"estimatedCostUsd,omitempty"`
	LikelyCostUSD float64 `json:"likelyCostUsd,omitempty"`
	MostCostUSD   float64 `json:"mostCostUsd,omitempty"`
}

// Add adds another estimate.
func (e *Estimate) Add(other Estimate) {
	e.Calls, e.Answered, e.Tokens = e.Calls+other.Calls, e.Answered+other.Answered, e.Tokens+other.Tokens
	e.SourceBytes, e.PromptBytes = e.SourceBytes+other.SourceBytes, e.PromptBytes+other.PromptBytes
	e.LikelyTokens, e.LikelyIsGuess = e.LikelyTokens+other.LikelyTokens, e.LikelyIsGuess || other.LikelyIsGuess
	e.MostCalls, e.MostTokens = e.MostCalls+other.MostCalls, e.MostTokens+other.MostTokens
	e.CostUSD, e.LikelyCostUSD = sumUSD(e.CostUSD, other.CostUSD), sumUSD(e.LikelyCostUSD, other.LikelyCostUSD)
	e.MostCostUSD = sumUSD(e.MostCostUSD, other.MostCostUSD)
}

// sumUSD rounds to a billionth, so that a sum prints without a tail of nines.
func sumUSD(a, b float64) float64 { return math.Round((a+b)*1e9) / 1e9 }
