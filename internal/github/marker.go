package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	rest "github.com/google/go-github/v93/github"
)

type markerKind string

const (
	summaryMarker  markerKind = "summary"
	findingMarker  markerKind = "finding"
	resolvedMarker markerKind = "resolved"
)

// marker is the hidden first line by which we know our comments again.
type marker struct {
	kind markerKind
	// scope keeps apart the jobs that review different folders of one repository.
	scope string
	// subject is the reviewed commit of a summary, or the digest of a finding's id.
	subject string
}

func (m marker) String() string {
	return fmt.Sprintf("<!-- clawrun %s %s %s -->", m.kind, m.scope, m.subject)
}

func (m marker) on(body string) string { return m.String() + "\n" + strings.TrimSpace(body) }

// ownMarker reads a comment's marker, and returns the rest of its body. Anyone can type a
// marker, and a reviewer can quote one, so it counts only as the first line of a comment of ours.
func (p *publication) ownMarker(author *rest.User, body string) (m marker, remainder string, ok bool) {
	line, remainder, _ := strings.Cut(body, "\n")
	line = strings.TrimSuffix(line, "\r")
	fields := strings.Fields(line)
	if len(fields) != 6 || !strings.EqualFold(author.GetLogin(), p.login) {
		return marker{}, "", false
	}
	m = marker{kind: markerKind(fields[2]), scope: fields[3], subject: fields[4]}
	return m, remainder, m.String() == line && m.scope == p.scope
}

// login returns the name that the token's comments appear under.
func (c *Client) login(ctx context.Context) (string, error) {
	user, _, err := c.api.Users.Get(ctx, "")
	if !refusedWith(err, http.StatusForbidden) {
		return user.GetLogin(), err
	}
	// An app's token, such as a workflow's, may not ask REST who it is, but may ask GraphQL.
	query := struct {
		Query string `json:"query"`
	}{"query { viewer { login } }"}
	request, err := c.api.NewRequest(ctx, http.MethodPost, c.graphqlURL, query)
	if err != nil {
		return "", err
	}
	var reply struct {
		Data struct {
			Viewer struct{ Login string }
		}
	}
	if _, err := c.api.Do(request, &reply); err != nil {
		return "", err
	}
	if reply.Data.Viewer.Login == "" {
		return "", errors.New("GitHub does not say whose token this is, so earlier comments cannot be recognised")
	}
	return strings.TrimSuffix(reply.Data.Viewer.Login, "[bot]") + "[bot]", nil
}
