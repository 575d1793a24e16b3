package intake

import (
	"net/http"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
)

func isSignature(proof string, body []byte, secret config.Secret) bool {
	return isGitHubSignature("sha256="+proof, body, secret)
}

// parseGitea reads Forgejo's events too, which carry Gitea's headers beside their own.
func parseGitea(header http.Header, payload []byte) (event, error) {
	name := header.Get("X-Gitea-Event")
	isReview := slices.Contains([]string{"pull_request_comment", "pull_request_approved", "pull_request_rejected"}, name)
	if name != "pull_request" && name != "issue_comment" && !isReview {
		return event{}, nil
	}
	p, err := decode[hubPayload](name, payload)
	e := p.event()
	switch {
	case isReview:
		e.what = ifCommand(p.Review.Content, true) // A review's event lacks its inline comments.
	case name == "issue_comment":
		// Nor does a comment's event say whether it is a reply.
		e.what = p.comment(true)
	case p.Action == "edited" && (p.Changes.Ref != nil || isWorkInProgress(p.Changes.Title.From)):
		e.what = ready
	default:
		e.what = map[string]happening{"opened": ready, "reopened": ready, "synchronized": pushed, "closed": closed}[p.Action]
	}
	e.draft = e.draft || isWorkInProgress(e.pull.Title)
	return e, err
}

// isWorkInProgress knows the default prefixes by which a title makes a draft.
func isWorkInProgress(title string) bool {
	title = strings.ToUpper(title)
	return strings.HasPrefix(title, "WIP:") || strings.HasPrefix(title, "[WIP]")
}
