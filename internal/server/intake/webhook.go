package intake

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/internal/text"
)

// maxDeliveryBytes is well above a pull request's event with the longest description that GitHub takes.
const maxDeliveryBytes = 1 << 20

// ErrSignature means that a delivery is not shown to be GitHub's.
var ErrSignature = errors.New("X-Hub-Signature-256 does not match; give GitHub and CLAWPATCH_WEBHOOK_SECRET the same secret")

// Receipt is what became of a delivery.
type Receipt struct {
	ID string `json:"id,omitempty"`
	// Ignored says why the delivery started no run.
	Ignored string `json:"ignored,omitempty"`
}

type pullEvent struct {
	Action      string `json:"action"`
	Number      int    `json:"number"`
	PullRequest struct {
		Number     int       `json:"number"`
		State      string    `json:"state"`
		Draft      bool      `json:"draft"`
		UpdatedAt  time.Time `json:"updated_at"`
		Title      string
		User       struct{ Login string }
		Head, Base struct{ SHA, Ref string }
	} `json:"pull_request"`
	Changes    struct{ Base *struct{} } `json:"changes"`
	Repository struct {
		FullName string `json:"full_name"`
		CloneURL string `json:"clone_url"`
	} `json:"repository"`
}

// Webhook acts on one delivery from GitHub.
func Webhook(s *service.Service, r *http.Request) (Receipt, error) {
	settings := s.Settings.Current().Server
	payload, err := verifiedPayload(r, settings.WebhookSecret)
	if err != nil {
		return Receipt{}, err
	}
	if rest.WebHookType(r) != "pull_request" {
		return Receipt{Ignored: "only pull_request events start a run"}, nil
	}
	var event pullEvent
	if err := json.Unmarshal(payload, &event); err != nil {
		return Receipt{}, config.Invalid("the payload is not a pull_request event: %w", err)
	}
	number := max(event.Number, event.PullRequest.Number)
	target, err := github.TargetFrom(event.Repository.FullName, "", "")
	if err != nil || number <= 0 {
		return Receipt{}, config.Invalid("the payload needs repository.full_name and the pull request's number")
	}
	submission := service.Submission{
		Ask: service.Ask{Repo: event.Repository.CloneURL, Head: event.PullRequest.Head.SHA, Base: event.PullRequest.Base.SHA},
		Pull: &queue.Pull{
			Owner: target.Owner, Repo: target.Repo, Number: number, UpdatedAt: event.PullRequest.UpdatedAt, Title: text.Clip(event.PullRequest.Title, queue.MaxTitleBytes),
			Author: event.PullRequest.User.Login, Branch: event.PullRequest.Head.Ref, BaseBranch: event.PullRequest.Base.Ref,
		},
		Origin: queue.FromWebhook,
		// The signature does not cover X-GitHub-Delivery, so the payload itself tells a repeat.
		Key: text.Digest(payload),
	}
	switch action := event.Action; {
	case action == "closed":
		return Receipt{Ignored: "the pull request is closed"}, s.ClosePull(r.Context(), submission.Repo, *submission.Pull)
	case event.PullRequest.Draft, event.PullRequest.State == "closed":
		return Receipt{Ignored: "the pull request is a draft or is closed"}, nil
	case action == "synchronize":
		submission.Delay = settings.PushQuiet
	case action == "opened", action == "reopened", action == "ready_for_review", action == "edited" && event.Changes.Base != nil:
	default:
		return Receipt{Ignored: "this action changes no code"}, nil
	}
	if submission.Base == "" {
		return Receipt{}, config.Invalid("the payload needs pull_request.base.sha")
	}
	run, created, err := s.Submit(r.Context(), submission)
	if errors.Is(err, service.ErrSkipped) {
		return Receipt{Ignored: err.Error()}, nil
	}
	if err == nil && !created {
		return Receipt{ID: run.ID, Ignored: "this delivery was received before"}, nil
	}
	return Receipt{ID: run.ID}, err
}

// verifiedPayload accepts nothing while there is no secret, and never the older SHA-1 signature.
func verifiedPayload(r *http.Request, secret config.Secret) ([]byte, error) {
	signature := r.Header.Get(rest.SHA256SignatureHeader)
	if secret == "" || !strings.HasPrefix(signature, "sha256=") {
		return nil, ErrSignature
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxDeliveryBytes+1))
	switch {
	case err != nil:
		return nil, config.Invalid("read the delivery: %w", err)
	case len(body) > maxDeliveryBytes:
		return nil, fmt.Errorf("%w: the limit for a delivery is %d MiB", service.ErrTooLarge, maxDeliveryBytes>>20)
	case rest.ValidateSignature(signature, body, []byte(secret.Reveal())) != nil:
		return nil, ErrSignature
	}
	// A form is GitHub's default content type.
	if encoded, isForm := strings.CutPrefix(string(body), "payload="); isForm {
		payload, err := url.QueryUnescape(encoded)
		if err != nil {
			return nil, config.Invalid("the delivery's form is not understood: %w", err)
		}
		return []byte(payload), nil
	}
	return body, nil
}
