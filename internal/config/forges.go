package config

import (
	"strconv"
	"strings"
)

// GitLab holds the token and the variables that GitLab CI sets.
type GitLab struct {
	Token  Secret `env:"GITLAB_TOKEN" format:"token"`
	APIURL string `env:"GITLAB_API_URL" alias:"CI_API_V4_URL" format:"url"`
	// AuthorityFile holds the certificates that the runner trusts for its GitLab.
	AuthorityFile string `env:"CI_SERVER_TLS_CA_FILE"`
	// Project is that of the merge request, which a fork's pipeline does not run in.
	Project      string `env:"CI_MERGE_REQUEST_PROJECT_PATH" alias:"CI_PROJECT_PATH"`
	MergeRequest string `env:"CI_MERGE_REQUEST_IID"`
	SourceSHA    string `env:"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"`
	TargetBranch string `env:"CI_MERGE_REQUEST_TARGET_BRANCH_NAME"`
	Pipeline     string `env:"CI_PIPELINE_ID"`
}

// Gitea holds the token and the address of a Gitea or Forgejo server. Their Actions set the variables of [GitHub].
type Gitea struct {
	Token Secret `env:"GITEA_TOKEN" alias:"FORGEJO_TOKEN" format:"token"`
	URL   string `env:"GITEA_URL" alias:"FORGEJO_URL" format:"url"`
}

// InlineRule says which findings get an inline comment.
type InlineRule string

// The rules. InlineImportant takes those that block, and those of at least medium severity and confidence.
const (
	InlineImportant InlineRule = "important"
	InlineBlocking  InlineRule = "blocking"
	InlineAll       InlineRule = "all"
	InlineNone      InlineRule = "none"
)

// PullRequests says what goes on a pull request, and how people may answer there.
type PullRequests struct {
	Inline InlineRule `env:"CLAWPATCH_INLINE" envDefault:"important" oneOf:"important,blocking,all,none"`
	// CommandsPerHour is the limit for one pull request. Zero turns commands off.
	CommandsPerHour  int  `env:"CLAWPATCH_COMMANDS_PER_HOUR" envDefault:"30" min:"0"`
	AuthorMayDismiss bool `env:"CLAWPATCH_AUTHOR_MAY_DISMISS" envDefault:"true"`
}

// PullRequestOfJob returns the number of the pull request that a CI job's variables name, or 0.
func (s *Settings) PullRequestOfJob() int {
	given := s.GitLab.MergeRequest
	if rest, isPull := strings.CutPrefix(s.GitHub.Ref, "refs/pull/"); isPull {
		given, _, _ = strings.Cut(rest, "/")
	}
	number, _ := strconv.Atoi(given) // Publishing is what refuses a bad one.
	return max(0, number)
}
