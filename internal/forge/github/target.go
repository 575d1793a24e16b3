package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/text"
)

// maxEventBytes is GitHub's cap on an event's payload.
const maxEventBytes = 25 << 20

// Job is what the variables of a workflow's job say about where its result goes.
type Job struct {
	forge.Target
	// PullBranch is owner:branch if the event is about a pull request that it does not name. See [Client.FindPull].
	PullBranch string
}

// JobFrom reads the values of GITHUB_REPOSITORY, GITHUB_REF and GITHUB_EVENT_PATH. The last two may be empty.
func JobFrom(repository, ref, eventPath string) (Job, error) {
	owner, name, ok := forge.SplitRepository(strings.TrimSpace(repository), false)
	if !ok {
		return Job{}, fmt.Errorf("GITHUB_REPOSITORY is %.80q: set it to owner/name", repository)
	}
	job := Job{Target: forge.Target{Owner: owner, Repo: name}}
	if tail, found := strings.CutPrefix(strings.TrimSpace(ref), "refs/pull/"); found {
		digits, _, _ := strings.Cut(tail, "/")
		number, err := strconv.Atoi(digits)
		if err != nil || number <= 0 {
			return Job{}, fmt.Errorf("GITHUB_REF is %.80q: a pull request's is refs/pull/NUMBER/head", ref)
		}
		job.PullRequest = number
	}
	if eventPath == "" {
		job.MergeRef = job.PullRequest != 0 && strings.HasSuffix(strings.TrimSpace(ref), "/merge")
		return job, nil
	}
	e, err := readEvent(eventPath)
	if err != nil {
		return Job{}, fmt.Errorf("GITHUB_EVENT_PATH must name the event's JSON file: %w", err)
	}
	job.PullRequest, job.HeadSHA, job.BaseBranch = cmp.Or(e.PullRequest.Number, job.PullRequest), e.PullRequest.Head.SHA, e.PullRequest.Base.Ref
	switch run := e.WorkflowRun; {
	case e.Issue.PullRequest != nil:
		job.PullRequest = e.Issue.Number
	case e.MergeGroup.HeadRef != "":
		job.PullRequest, job.MergeQueue = QueuedPull(e.MergeGroup.HeadRef), true
	case strings.HasPrefix(run.Event, "pull_request") && job.PullRequest == 0:
		// The event's own list is empty for a fork, and may hold pull requests of other repositories.
		job.HeadSHA, job.PullBranch = run.HeadSHA, run.HeadRepository.Owner.Login+":"+run.HeadBranch
	}
	return job, nil
}

// QueuedPull returns the number in the name of a merge queue's branch, gh-readonly-queue/BASE/pr-NUMBER-COMMIT, or 0.
func QueuedPull(ref string) int {
	digits, _, _ := strings.Cut(strings.TrimPrefix(path.Base(ref), "pr-"), "-")
	number, _ := strconv.Atoi(digits)
	return number
}

// FindPull returns the open pull request from the job's PullBranch, preferring one whose head is the job's commit.
func (c *Client) FindPull(ctx context.Context, job Job) (number int, err error) {
	err = forge.Retry(ctx, c.sleep, "find the pull request of the workflow run", func() error {
		open, _, err := c.api.PullRequests.List(ctx, job.Owner, job.Repo, &rest.PullRequestListOptions{State: "open", Head: job.PullBranch})
		for _, pull := range open {
			if head := pull.GetHead(); head.GetSHA() == job.HeadSHA || number == 0 && strings.EqualFold(head.GetLabel(), job.PullBranch) {
				number = pull.GetNumber()
			}
		}
		if err == nil && number == 0 {
			return fmt.Errorf("none is open from %.200q", job.PullBranch)
		}
		return c.translate(err)
	})
	return number, err
}

type event struct {
	PullRequest struct {
		Number int `json:"number"`
		Head   struct {
			SHA string `json:"sha"`
		} `json:"head"`
		Base struct{ Ref string } `json:"base"`
	} `json:"pull_request"`
	// Issue is how the event of a comment names its pull request.
	Issue struct {
		Number      int       `json:"number"`
		PullRequest *struct{} `json:"pull_request"`
	} `json:"issue"`
	MergeGroup struct {
		HeadRef string `json:"head_ref"`
	} `json:"merge_group"`
	WorkflowRun struct {
		Event          string `json:"event"`
		HeadSHA        string `json:"head_sha"`
		HeadBranch     string `json:"head_branch"`
		HeadRepository struct {
			Owner struct{ Login string }
		} `json:"head_repository"`
	} `json:"workflow_run"`
}

func readEvent(name string) (event, error) {
	data, err := text.ReadFile(name, maxEventBytes)
	if err != nil {
		return event{}, err
	}
	if len(data) > maxEventBytes {
		return event{}, errors.New("it is larger than 25 MiB")
	}
	var e event
	err = json.Unmarshal([]byte(text.Decode(data)), &e)
	return e, err
}

// ParseRemote finds the repository that the address of a git remote names.
// host keeps the port of an http or https address, since the API shares it.
func ParseRemote(remote string) (host, owner, repo string, ok bool) {
	parsed, err := git.ParseRemote(remote).URL()
	if err != nil {
		return "", "", "", false
	}
	switch parsed.Scheme {
	case "http", "https":
		host = parsed.Host
	case "ssh", "git", "git+ssh":
		host = parsed.Hostname()
	}
	owner, repo, ok = forge.SplitRepository(strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git"), false)
	if !ok || host == "" {
		return "", "", "", false
	}
	// ssh.github.com is github.com's SSH on port 443.
	host = strings.ToLower(host)
	if host == "ssh.github.com" || host == "www.github.com" {
		host = "github.com"
	}
	return host, owner, repo, true
}
