package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/text"
)

// maxEventBytes is GitHub's cap on an event's payload.
const maxEventBytes = 25 << 20

// TargetFrom reads the target from the values of GITHUB_REPOSITORY, GITHUB_REF and
// GITHUB_EVENT_PATH. The last two may be empty.
func TargetFrom(repository, ref, eventPath string) (forge.Target, error) {
	owner, name, ok := splitRepository(strings.TrimSpace(repository))
	if !ok {
		return forge.Target{}, fmt.Errorf("GITHUB_REPOSITORY is %.80q: set it to owner/name", repository)
	}
	target := forge.Target{Owner: owner, Repo: name}
	if tail, found := strings.CutPrefix(strings.TrimSpace(ref), "refs/pull/"); found {
		digits, _, _ := strings.Cut(tail, "/")
		number, err := strconv.Atoi(digits)
		if err != nil || number <= 0 {
			return forge.Target{}, fmt.Errorf("GITHUB_REF is %.80q: a pull request's is refs/pull/NUMBER/head", ref)
		}
		target.PullRequest = number
	}
	if eventPath == "" {
		return target, nil
	}
	e, err := readEvent(eventPath)
	if err != nil {
		return forge.Target{}, fmt.Errorf("GITHUB_EVENT_PATH must name the event's JSON file: %w", err)
	}
	target.PullRequest, target.HeadSHA = cmp.Or(e.PullRequest.Number, target.PullRequest), e.PullRequest.Head.SHA
	if e.Issue.PullRequest != nil {
		target.PullRequest = e.Issue.Number
	}
	return target, nil
}

type event struct {
	PullRequest struct {
		Number int `json:"number"`
		Head   struct {
			SHA string `json:"sha"`
		} `json:"head"`
	} `json:"pull_request"`
	// Issue is how the event of a comment names its pull request.
	Issue struct {
		Number      int       `json:"number"`
		PullRequest *struct{} `json:"pull_request"`
	} `json:"issue"`
}

func readEvent(path string) (event, error) {
	file, err := os.Open(path)
	if err != nil {
		return event{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxEventBytes+1))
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
	owner, repo, ok = splitRepository(strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git"))
	if !ok || host == "" {
		return "", "", "", false
	}
	// ssh.github.com is github.com's SSH on port 443.
	if host = strings.ToLower(host); host == "ssh.github.com" || host == "www.github.com" {
		host = "github.com"
	}
	return host, owner, repo, true
}

func splitRepository(repository string) (owner, name string, ok bool) {
	owner, name, _ = strings.Cut(repository, "/")
	return owner, name, isName(owner) && isName(name)
}

// isName reports whether s can stand in a request's path as it is.
func isName(s string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	return s != "" && s != "." && s != ".." && strings.Trim(s, allowed) == ""
}
