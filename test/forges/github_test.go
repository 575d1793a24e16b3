package forges

import (
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

type gitHub struct {
	r   *rig
	api *githubtest.API
}

func newGitHub(r *rig) host {
	api := githubtest.New(r.t, r.repo.Dir)
	api.Grant(author, "write")
	api.Grant(colleague, "maintain")
	return gitHub{r, api}
}

func (g gitHub) serverEnv() []string {
	return []string{"GITHUB_API_URL=" + g.api.URL(), "GITHUB_TOKEN=" + githubtest.Token, "CLAWPATCH_ALLOWED_REPOS=" + g.r.repo.Dir}
}

func (g gitHub) jobEnv() []string { return g.api.Env(1) }

func (g gitHub) jobEnvFor(number int) []string { return g.api.Env(number) }

func (g gitHub) deliver(kind, fields string) {
	body := fmt.Sprintf(`{%s,"repository":{"full_name":"acme/shop","clone_url":%q}}`, fields, g.r.repo.Dir)
	g.r.relay.send(g.r.t, body, servetest.DeliveryHeaders(kind, body, servetest.WebhookSecret)...)
}

func (g gitHub) changed(number int, fields string) {
	now := time.Now()
	g.api.EditPull(number, func(pull *githubtest.Pull) {
		pull.Title, pull.Body, pull.Author, pull.UpdatedAt = title, description, author, now
	})
	pull := g.api.Pulls()[number-1]
	g.deliver("pull_request", fmt.Sprintf(`%s,"number":%d,"pull_request":{"state":"open","draft":%t,"updated_at":%q,"head":{"sha":%q,"ref":"feature"},"base":{"sha":%q,"ref":%q}}`,
		fields, number, pull.Draft, now.Format(time.RFC3339Nano), g.r.repo.Head(), g.r.repo.Git("rev-parse", pull.Base), pull.Base))
}

func (g gitHub) open() { g.openAgainst("main") }

func (g gitHub) openAgainst(base string) {
	g.changed(g.api.OpenPull("feature", base), `"action":"opened"`)
}

func (g gitHub) close(number int) {
	g.api.EditPull(number, func(pull *githubtest.Pull) { pull.Closed = true })
	g.changed(number, `"action":"closed"`)
}

func (g gitHub) merge() {
	now := time.Now()
	g.api.EditPull(1, func(pull *githubtest.Pull) { pull.Closed, pull.MergedAt, pull.UpdatedAt = true, &now, now })
	g.deliver("pull_request", fmt.Sprintf(`"action":"closed","number":1,"pull_request":{"state":"closed","merged":true,"updated_at":%q,"head":{"sha":%q}}`,
		now.Format(time.RFC3339Nano), g.r.repo.Head()))
}

func (g gitHub) push() { g.changed(1, `"action":"synchronize"`) }

func (g gitHub) retarget(base string) {
	g.api.EditPull(1, func(pull *githubtest.Pull) { pull.Base = base })
	g.changed(1, `"action":"edited","changes":{"base":{}}`)
}

func (g gitHub) review(who, body string) {
	g.api.AddComment(githubtest.Comment{Pull: 1, Author: who, Body: body, IsReview: true})
	g.deliver("pull_request_review", fmt.Sprintf(`"action":"submitted","pull_request":{"number":1},"review":{"body":%q}`, body))
}

func (g gitHub) edit(c comment, body string) {
	g.api.EditComment(c.id, body)
	g.deliver("issue_comment", fmt.Sprintf(`"action":"edited","issue":{"number":1,"pull_request":{}},"comment":{"body":%q}`, body))
}

func (g gitHub) say(who, body string) {
	g.api.AddComment(githubtest.Comment{Pull: 1, Author: who, Body: body})
	g.api.EditPull(1, func(pull *githubtest.Pull) { pull.UpdatedAt = time.Now() })
	g.deliver("issue_comment", fmt.Sprintf(`"action":"created","issue":{"number":1,"pull_request":{}},"comment":{"body":%q}`, body))
}

func (g gitHub) reply(who string, to comment, body string) {
	g.api.AddComment(githubtest.Comment{Pull: 1, Author: who, Body: body, Path: to.path, Line: to.line, InReplyTo: to.id})
	g.deliver("pull_request_review_comment", fmt.Sprintf(`"action":"created","pull_request":{"number":1},"comment":{"body":%q,"in_reply_to_id":%d}`, body, to.id))
}

func (g gitHub) comments() (all []comment) {
	for _, c := range slices.Concat(g.api.Comments(), g.api.Inline()) {
		thread := c.InReplyTo
		if thread == 0 {
			thread = c.ID
		}
		all = append(all, comment{id: c.ID, author: c.Author, body: c.Body, thread: fmt.Sprint(thread), path: c.Path, line: c.Line, resolved: c.Resolved})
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
