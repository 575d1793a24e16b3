package config

// Repo is what the operator's config file says of the server's repositories that Match names.
// What it leaves out is nil or empty, and is then decided by an earlier entry or by the server's settings.
type Repo struct {
	// Match has the form of an entry of CLAWPATCH_ALLOWED_REPOS, or is "**" for every repository.
	Match    string       `json:"match"`
	Provider ProviderName `json:"provider,omitempty"`
	Model    string       `json:"model,omitempty" format:"model"`
	Fallback []string     `json:"fallback,omitempty" format:"fallbacks"`
	Language string       `json:"language,omitempty" format:"language"`
	Lanes    []string     `json:"lanes,omitempty"`
	Verify   *bool        `json:"verify,omitempty"`
	FailOn   string       `json:"failOn,omitempty" oneOf:"critical,high,medium,low,none"`
	Rules    []Rule       `json:"rules,omitempty"`
	Skip     Skip         `json:"skip,omitzero"`
	Budget   Budget       `json:"budget,omitzero"`
}

// Skip names the pull requests that start no run.
type Skip struct {
	// Branches match the branch that a pull request comes from, and BaseBranches the one it goes to.
	Branches     []string `json:"branches,omitempty" format:"glob"`
	BaseBranches []string `json:"baseBranches,omitempty" format:"glob"`
	Authors      []string `json:"authors,omitempty"`
}

// Budget bounds what one run, and one repository in a day and in a month, may spend.
type Budget struct {
	Run   Limit `json:"run,omitzero"`
	Day   Limit `json:"day,omitzero"`
	Month Limit `json:"month,omitzero"`
}

// Limit is an amount of tokens, of US dollars or of both. Zero lifts the limit of an earlier entry.
type Limit struct {
	Tokens *int     `json:"tokens,omitempty" min:"0" max:"1000000000000"`
	USD    *float64 `json:"usd,omitempty"`
}
