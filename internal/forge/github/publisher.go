package github

import (
	"context"
	"errors"
	"net/http"
	"strings"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
)

// NewPublisher returns a publisher for the pull request or commit that the settings name. It
// sends nothing, so call it before a review is paid for. Its errors are of type [*config.Error].
func NewPublisher(settings config.GitHub) (*forge.Publisher, error) {
	if settings.Token == "" {
		return nil, config.Invalid("--publish github needs GITHUB_TOKEN or GH_TOKEN")
	}
	target, err := TargetFrom(settings.Repository, settings.Ref, settings.EventPath)
	if err != nil {
		return nil, config.Invalid("--publish github: %w", err)
	}
	client, err := New(Options{APIURL: settings.APIURL, Token: settings.Token.Reveal()})
	if err != nil {
		return nil, config.Invalid("--publish github: %w", err)
	}
	return client.Publisher(target), nil
}

// Publisher returns a publisher for the target.
func (c *Client) Publisher(target forge.Target) *forge.Publisher {
	return forge.NewPublisher(targetAPI{c, target}, target, c.sleep)
}

// targetAPI implements [forge.API].
type targetAPI struct {
	*Client
	forge.Target
}

func (targetAPI) Info() forge.Info { return forge.Info{Name: forgeName, MaxBodyBytes: maxBodyBytes} }

func (t targetAPI) Login(ctx context.Context) (string, error) {
	user, _, err := t.api.Users.Get(ctx, "")
	if err = t.translate(err); !errors.Is(err, forge.ErrForbidden) && !errors.Is(err, forge.ErrReadOnly) {
		return user.GetLogin(), err
	}
	// An app's token, such as a workflow's, may not ask REST who it is, but may ask GraphQL.
	query := struct {
		Query string `json:"query"`
	}{"query { viewer { login } }"}
	request, err := t.api.NewRequest(ctx, http.MethodPost, t.graphqlURL, query)
	if err != nil {
		return "", err
	}
	var reply struct {
		Data struct {
			Viewer struct{ Login string }
		}
	}
	if _, err := t.api.Do(request, &reply); err != nil {
		return "", t.translate(err)
	}
	if reply.Data.Viewer.Login == "" {
		return "", errors.New("GitHub does not say whose token this is, so earlier comments cannot be recognised")
	}
	return strings.TrimSuffix(reply.Data.Viewer.Login, "[bot]") + "[bot]", nil
}

func (t targetAPI) Head(ctx context.Context) (string, error) {
	pull, _, err := t.api.PullRequests.Get(ctx, t.Owner, t.Repo, t.PullRequest)
	return pull.GetHead().GetSHA(), t.translate(err)
}

func (t targetAPI) Parents(ctx context.Context, commit string) ([]string, error) {
	found, _, err := t.api.Git.GetCommit(ctx, t.Owner, t.Repo, commit)
	if err != nil {
		return nil, t.translate(err)
	}
	var parents []string
	for _, parent := range found.Parents {
		parents = append(parents, parent.GetSHA())
	}
	return parents, nil
}

func (t targetAPI) Statuses(ctx context.Context, commit string) ([]forge.Status, error) {
	latest, err := allPages(t.Client, func(page rest.ListOptions) ([]*rest.RepoStatus, *rest.Response, error) {
		combined, response, err := t.api.Repositories.GetCombinedStatus(ctx, t.Owner, t.Repo, commit, &page)
		return combined.GetStatuses(), response, err
	})
	var statuses []forge.Status
	for _, s := range latest {
		statuses = append(statuses, forge.Status{
			Name: s.GetContext(), State: forge.StatusState(s.GetState()), Description: s.GetDescription(), URL: s.GetTargetURL(),
		})
	}
	return statuses, err
}

func (t targetAPI) SetStatus(ctx context.Context, commit string, status forge.Status) error {
	request := rest.RepoStatus{Context: &status.Name, State: new(string(status.State)), Description: &status.Description}
	if status.URL != "" {
		request.TargetURL = &status.URL
	}
	_, err := write(ctx, t.Client, func() (*rest.RepoStatus, *rest.Response, error) {
		return t.api.Repositories.CreateStatus(ctx, t.Owner, t.Repo, commit, request)
	})
	return err
}
