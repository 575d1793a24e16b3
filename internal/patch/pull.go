package patch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const maxMessageBytes = 300

// PullRequest proposes a patch to the remote named origin. Each of its steps is safe to repeat.
type PullRequest struct {
	Checkout *repo.Checkout
	Settings *config.Settings
	Manifest *Manifest
	// Origin is the remote's address.
	Origin string
	// Base may be empty.
	Branch, Base, Title, Body string
	Draft                     bool
	// Force commits files that held uncommitted changes before the patch.
	Force bool
}

// runner may reach origin: to push, and for what a partial clone lacks of the base commit.
func (p *PullRequest) runner(ctx context.Context) (git.Runner, error) {
	runner, err := p.Checkout.Runner(ctx)
	return runner.Online(), err
}

func (p *PullRequest) git(ctx context.Context, args ...string) (string, error) {
	runner, err := p.runner(ctx)
	if err != nil {
		return "", err
	}
	out, err := runner.Run(ctx, args...)
	return strings.TrimSpace(string(out)), repo.GitError(ctx, err)
}

// Check refuses names that git would not take, and a base commit that is not here.
func (p *PullRequest) Check(ctx context.Context) error {
	if !p.Checkout.IsGit() || p.Manifest.Base == "" {
		return config.Invalid("open-pr needs a git repository, and a patch that was made on a commit")
	}
	for flag, name := range map[string]string{"--branch": p.Branch, "--base": p.Base} {
		if _, err := p.git(ctx, "check-ref-format", "refs/heads/"+name); name != "" && (err != nil || name[0] == '-' || name == "HEAD") {
			return config.Invalid("%s takes the name of a branch, not %.100q", flag, name)
		}
	}
	var err error
	p.Manifest.Base, err = p.Checkout.Resolve(ctx, p.Manifest.Base)
	return err
}

// Push creates the branch, or finds it at the commit already. It moves none, not even forward,
// and sends the one branch even to a remote that is set to mirror.
func (p *PullRequest) Push(ctx context.Context, commit string) error {
	timeout := p.Settings.Fix.PushTimeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v; CLAWPATCH_GIT_PUSH_TIMEOUT_MS sets the limit", timeout))
	defer cancel()
	// A lease with an empty value holds only where there is no such branch.
	ref := "refs/heads/" + p.Branch
	_, err := p.git(ctx, "-c", "remote.origin.mirror=false", "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+ref+":", "origin", commit+":"+ref)
	if err != nil && strings.Contains(err.Error(), "(stale info)") {
		return config.Invalid("origin has a branch %s that holds something else; choose another with --branch", p.Branch)
	}
	return err
}

// Opener returns the function that opens the pull request, or finds the open one, and gives
// its address. It fails, before anything is pushed, if there is no way to open one.
func (p *PullRequest) Opener() (func(context.Context) (string, error), error) {
	if p.Origin == "" {
		return nil, config.Invalid("open-pr pushes to the remote named origin, and there is none")
	}
	open, err := p.throughAPI()
	if open == nil && err == nil {
		open, err = p.throughCLI()
	}
	timeout := p.Settings.Fix.PRCreateTimeout
	return func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v; CLAWPATCH_GH_PR_CREATE_TIMEOUT_MS sets the limit", timeout))
		defer cancel()
		return open(ctx)
	}, err
}

// throughAPI returns nil if the settings do not give a token, an API and a repository that belong together.
func (p *PullRequest) throughAPI() (func(context.Context) (string, error), error) {
	settings := p.Settings.GitHub
	host, owner, name, known := github.ParseRemote(p.Origin)
	if !known {
		owner, name, known = strings.Cut(settings.Repository, "/")
	}
	if settings.Token == "" || !known || settings.APIURL == "" && host != "" && host != "github.com" {
		return nil, nil
	}
	pull := github.PullRequest{Head: p.Branch, Base: cmp.Or(p.Base, p.Manifest.Branch), Title: p.Title, Body: p.Body, Draft: p.Draft}
	if pull.Base == "" {
		return nil, config.Invalid("origin's default branch is not known here; give --base")
	}
	p.Base = pull.Base
	client, err := github.New(github.Options{APIURL: settings.APIURL, Token: settings.Token.Reveal()})
	if err != nil {
		return nil, config.Invalid("%w", err)
	}
	return func(ctx context.Context) (string, error) { return client.OpenPullRequest(ctx, owner, name, pull) }, nil
}

func (p *PullRequest) throughCLI() (func(context.Context) (string, error), error) {
	program, err := proc.LookPath(p.Settings.Fix.GH, p.Settings.Environ.Get("PATH"))
	if err != nil {
		return nil, config.Invalid("open-pr needs GITHUB_TOKEN and an origin on GitHub, or else the gh program: %v", err)
	}
	gh := func(ctx context.Context, args ...string) (string, error) {
		result, err := proc.Run(ctx, proc.Command{
			Path: program, Args: args, Dir: p.Checkout.Root, Stdin: strings.NewReader(p.Body),
			Env: append(slices.Clone(p.Settings.Environ), "GH_PROMPT_DISABLED=1"),
		})
		words := strings.Fields(string(result.Stdout))
		if err == nil && result.ExitCode == 0 && len(words) > 0 && strings.HasPrefix(words[len(words)-1], "http") {
			return words[len(words)-1], nil
		}
		return "", cmp.Or(err, fmt.Errorf("gh gave no pull request (exit code %d): %s",
			result.ExitCode, text.Clip(text.OneLine(p.Settings.Redact(string(result.Stderr))), maxMessageBytes)))
	}
	return func(ctx context.Context) (string, error) {
		url, err := gh(ctx, p.createArgs()...)
		if err == nil {
			return url, nil
		}
		// An earlier try may have opened it.
		if url, listErr := gh(ctx, "pr", "list", "--head", p.Branch, "--state", "open", "--json", "url", "--jq", ".[].url"); listErr == nil {
			return url, nil
		}
		return "", err
	}, nil
}

func (p *PullRequest) createArgs() []string {
	args := []string{"pr", "create"}
	if p.Base != "" {
		args = append(args, "--base", p.Base)
	}
	args = append(args, "--head", p.Branch, "--title", p.Title, "--body-file", "-")
	if p.Draft {
		args = append(args, "--draft")
	}
	return args
}

// Commands returns shell commands that do the same by hand, in a tree that holds the patch.
func (p *PullRequest) Commands() []string {
	var paths []string
	for _, path := range p.Manifest.Changes.Paths() {
		paths = append(paths, "':(literal)"+strings.ReplaceAll(path, "'", `'\''`)+"'")
	}
	files := " -- " + strings.Join(paths, " ")
	return []string{
		shellquote.Join("git", "switch", "-c", p.Branch, p.Manifest.Base),
		"git add" + files,
		shellquote.Join("git", "commit", "-m", p.Title) + files,
		shellquote.Join("git", "push", "-u", "origin", p.Branch),
		shellquote.Join(append([]string{"gh"}, p.createArgs()...)...),
	}
}

// Body describes an attempt in Markdown, in which what people and models wrote stays text.
func Body(attempt *state.Patch, findings []state.Finding) string {
	var out strings.Builder
	item := func(code, rest string) { fmt.Fprintf(&out, "- %s\n", report.Inline("`"+code+"`"+rest)) }
	fmt.Fprintf(&out, "## Summary\n\n- patch attempt: `%s`\n- status: `%s`\n- files changed: %d\n\n## Findings\n\n",
		attempt.ID, attempt.Status, len(attempt.FilesChanged))
	for _, finding := range findings {
		item(finding.ID, fmt.Sprintf(": %s (%s)", finding.Title, finding.Severity))
	}
	out.WriteString("\n## Changed Files\n\n")
	for _, path := range attempt.FilesChanged {
		item(path, "")
	}
	out.WriteString("\n## Validation\n\n")
	for _, result := range attempt.CommandsRun {
		fmt.Fprintf(&out, "- %s%s\n", report.Inline("`"+result.Command+"`"), strings.TrimPrefix(Describe(result), result.Command))
	}
	if len(attempt.CommandsRun) == 0 {
		out.WriteString("- none\n")
	}
	return out.String() + "\n## Plan\n\n" + strings.TrimSpace(report.Prose(attempt.Plan)) + "\n\n"
}
