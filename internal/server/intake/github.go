package intake

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/internal/server/queue"
)

// hubPayload is what we read of GitHub's events, and of Gitea's, which copy them.
type hubPayload struct {
	Action      string `json:"action"`
	Number      int    `json:"number"`
	PullRequest struct {
		Number     int       `json:"number"`
		State      string    `json:"state"`
		Draft      bool      `json:"draft"`
		Merged     bool      `json:"merged"`
		UpdatedAt  time.Time `json:"updated_at"`
		Title      string
		User       struct{ Login string }
		Head, Base struct{ SHA, Ref string }
	} `json:"pull_request"`
	// A new base is Base on GitHub and Ref on Gitea.
	Changes struct {
		Base, Ref *struct{}
		Title     struct{ From string }
	} `json:"changes"`
	Issue struct {
		Number      int       `json:"number"`
		PullRequest *struct{} `json:"pull_request"`
	} `json:"issue"`
	Comment struct {
		Body      string
		InReplyTo int64 `json:"in_reply_to_id"`
	} `json:"comment"`
	// A review's text is Body on GitHub and Content on Gitea.
	Review     struct{ Body, Content string } `json:"review"`
	MergeGroup struct {
		HeadSHA string `json:"head_sha"`
		HeadRef string `json:"head_ref"`
		BaseSHA string `json:"base_sha"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`
	Repository struct {
		FullName string `json:"full_name"`
		CloneURL string `json:"clone_url"`
	} `json:"repository"`
}

// event returns what the payload says of its pull request.
func (p *hubPayload) event() event {
	pull := p.PullRequest
	e := event{
		repository: p.Repository.FullName, cloneURL: p.Repository.CloneURL, head: pull.Head.SHA, base: pull.Base.SHA,
		draft: pull.Draft, isClosed: pull.State == "closed", isMerged: pull.Merged,
		pull: queue.Pull{
			Number: cmp.Or(p.Number, pull.Number), UpdatedAt: pull.UpdatedAt, Title: pull.Title,
			Author: pull.User.Login, Branch: pull.Head.Ref, BaseBranch: pull.Base.Ref,
		},
	}
	if p.Issue.PullRequest != nil {
		e.pull.Number = p.Issue.Number
	}
	return e
}

// comment says whether a comment's event may bring a command. One on an issue has no pull request.
func (p *hubPayload) comment(isReply bool) happening {
	if p.Action == "deleted" || p.Issue.PullRequest == nil && p.PullRequest.Number == 0 {
		return nothing
	}
	return ifCommand(cmp.Or(p.Comment.Body, p.Review.Body), isReply)
}

func isGitHubSignature(proof string, body []byte, secret config.Secret) bool {
	return strings.HasPrefix(proof, "sha256=") && rest.ValidateSignature(proof, body, []byte(secret.Reveal())) == nil
}

func parseGitHub(header http.Header, payload []byte) (event, error) {
	name := header.Get(rest.EventTypeHeader)
	if !slices.Contains([]string{"pull_request", "merge_group", "issue_comment", "pull_request_review", "pull_request_review_comment"}, name) {
		return event{}, nil
	}
	p, err := decode[hubPayload](name, payload)
	e := p.event()
	switch group := p.MergeGroup; {
	case name == "merge_group":
		e.head, e.base = group.HeadSHA, group.BaseSHA
		e.pull = queue.Pull{Number: github.QueuedPull(group.HeadRef), MergeCommit: group.HeadSHA, BaseBranch: strings.TrimPrefix(group.BaseRef, "refs/heads/")}
		e.what = map[string]happening{"checks_requested": ready, "destroyed": closed}[p.Action]
	case name != "pull_request":
		e.what = p.comment(p.Comment.InReplyTo != 0)
	case p.Action == "edited" && p.Changes.Base != nil:
		e.what = ready
	default:
		e.what = map[string]happening{"opened": ready, "reopened": ready, "ready_for_review": ready, "synchronize": pushed, "closed": closed}[p.Action]
	}
	return e, err
}
