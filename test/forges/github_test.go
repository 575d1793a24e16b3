package forges

import (
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/forge/github/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

type gitHub struct {
	r   *rig
	api *githubtest.API
}

func newGitHub(r *rig) host {
	api := githubtest.New(r.t, r.repo.Dir)
	api.Grant(author, "write")
	api.Grant(colleague, "admin")
	return gitHub{r, api}
}

func (g gitHub) serverEnv() []string {
	return []string{"GITHUB_API_URL=" + g.api.URL(), "GITHUB_TOKEN=" + githubtest.Token, "CLAWPATCH_ALLOWED_REPOS=" + g.r.repo.Dir}
}

func (g gitHub) jobEnv() []string { return g.api.Env(1) }

func (g gitHub) deliver(kind, fields string) {
	body := fmt.Sprintf(`{%s,"repository":{"full_name":"acme/shop","clone_url":%q}}`, fields, g.r.repo.Dir)
	g.r.relay.send(g.r.t, body, servetest.DeliveryHeaders(kind, body, servetest.WebhookSecret)...)
}

func (g gitHub) changed(action string) {
	now := time.Now()
	g.api.EditPull(1, func(pull *githubtest.Pull) {
		pull.Title, pull.Body, pull.Author, pull.UpdatedAt = title, description, author, now
	})
	g.deliver("pull_request", fmt.Sprintf(`"action":%q,"number":1,"pull_request":{"state":"open","updated_at":%q,"head":{"sha":%q},"base":{"sha":%q}}`,
		action, now.Format(time.RFC3339Nano), g.r.repo.Head(), g.r.repo.Git("rev-parse", "main")))
}

func (g gitHub) open() {
	g.api.OpenPull("feature", "main")
	g.changed("opened")
}

func (g gitHub) push() { g.changed("synchronize") }

func (g gitHub) say(who, body string) {
	g.api.AddComment(githubtest.Comment{Pull: 1, Author: who, Body: body})
	g.api.EditPull(1, func(pull *githubtest.Pull) { pull.UpdatedAt = time.Now() })
	g.deliver("issue_comment", fmt.Sprintf(`"action":"created","issue":{"number":1,"pull_request":{}},"comment":{"body":%q}`, body))
}

func (g gitHub) reply(who string, to comment, body string) {
	g.api.AddComment(githubtest.Comment{Pull: 1, Author: who, Body: body, Path: to.path, Line: to.line, InReplyTo: to.id})
	g.deliver("pull_request_review_comment", fmt.Sprintf(`"action":"created","pull_request":{"number":1},"comment":{"body":%q}`, body))
}

func (g gitHub) comments() (all []comment) {
	for _, c := range slices.Concat(g.api.Comments(), g.api.Inline()) {
		thread := c.InReplyTo
		if thread == 0 {
			thread = c.ID
		}
		all = append(all, comment{id: c.ID, author: c.Author, body: c.Body, thread: fmt.Sprint(thread), path: c.Path, line: c.Line})
	}
	return all
}

func (g gitHub) status(commit string) (state, text string) {
	for _, s := range g.api.Statuses() {
		if s.Commit == commit && s.Context == "clawrun" {
			state, text = s.State, s.Description
		}
	}
	return state, text
}
