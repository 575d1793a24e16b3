package intake

import (
	"crypto/subtle"
	"net/http"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/text"
)

// gitlabPayload is what we read of a merge request's event and of a comment's.
type gitlabPayload struct {
	User struct {
		ID       int64
		Username string
	} `json:"user"`
	Project struct {
		Path     string `json:"path_with_namespace"`
		CloneURL string `json:"git_http_url"`
	} `json:"project"`
	Attributes struct {
		IID          int                 `json:"iid"`
		Action       string              `json:"action"`
		State        string              `json:"state"`
		Title        string              `json:"title"`
		Draft        bool                `json:"draft"`
		AuthorID     int64               `json:"author_id"`
		SourceBranch string              `json:"source_branch"`
		TargetBranch string              `json:"target_branch"`
		UpdatedAt    string              `json:"updated_at"`
		LastCommit   struct{ ID string } `json:"last_commit"`
		// OldRev is set only by an update that brought commits.
		OldRev string `json:"oldrev"`
		// Note is a comment's text, and Type is empty unless it stands in a thread.
		Note string `json:"note"`
		Type string `json:"type"`
		// Status is a pipeline's.
		Status string `json:"status"`
	} `json:"object_attributes"`
	Changes struct {
		Draft        *struct{} `json:"draft"`
		TargetBranch *struct{} `json:"target_branch"`
	} `json:"changes"`
	// MergeRequest is set if a comment or a pipeline belongs to one.
	MergeRequest struct{ IID int } `json:"merge_request"`
}

// isSecret compares digests, so that the time taken tells nothing of the secret's length either.
func isSecret(proof string, _ []byte, secret config.Secret) bool {
	return subtle.ConstantTimeCompare([]byte(text.DigestOf(proof)), []byte(text.DigestOf(secret.Reveal()))) == 1
}

func parseGitLab(header http.Header, payload []byte) (event, error) {
	name := header.Get("X-Gitlab-Event")
	if name != "Merge Request Hook" && name != "Note Hook" && name != "Pipeline Hook" {
		return event{}, nil
	}
	p, err := decode[gitlabPayload](name, payload)
	a := p.Attributes
	e := event{repository: p.Project.Path, cloneURL: p.Project.CloneURL}
	if name != "Merge Request Hook" {
		switch e.pull.Number = p.MergeRequest.IID; {
		case e.pull.Number <= 0:
		case name == "Note Hook":
			e.what = ifCommand(a.Note, a.Type != "")
		case a.Status == "pending" || a.Status == "running":
			e.what = newPipeline
		}
		return e, err
	}
	// The event has no commit of the target, so the run compares with the branch.
	e.head, e.base, e.draft = a.LastCommit.ID, a.TargetBranch, a.Draft
	e.isClosed, e.isMerged = a.State == "closed" || a.State == "merged", a.State == "merged"
	e.pull = queue.Pull{Number: a.IID, Title: a.Title, Branch: a.SourceBranch, BaseBranch: a.TargetBranch, UpdatedAt: gitlabTime(a.UpdatedAt)}
	// The event names whoever caused it, and of the author only the id.
	if p.User.ID == a.AuthorID {
		e.pull.Author = p.User.Username
	}
	switch {
	case a.Action == "update" && a.OldRev != "":
		e.what = pushed
	case a.Action == "update" && (p.Changes.Draft != nil || p.Changes.TargetBranch != nil):
		e.what = ready
	default:
		e.what = map[string]happening{"open": ready, "reopen": ready, "close": closed, "merge": closed}[a.Action]
	}
	return e, err
}

// gitlabTime reads the forms that GitLab's versions send. For any other, the time of arrival orders the events.
func gitlabTime(stamp string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 UTC"} {
		if parsed, err := time.Parse(layout, stamp); err == nil {
			return parsed.UTC()
		}
	}
	return queue.Now()
}
