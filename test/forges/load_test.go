package forges

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

func TestAnAuthorLoadsThePullRequestsOpenFindings(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		r.open()
		r.ci().WantExit(9)
		r.say(colleague, "/clawrun dismiss "+r.idOf("Mean divides")+" It is never empty.")
		r.respond()
		env, page := r.serverEnv(), ""
		switch h := r.host.(type) {
		case gitHub:
			page = h.api.PullURL(1)
			h.api.AsUser(author)
		case gitLab:
			page = h.api.WebURL() + "/-/merge_requests/3"
		case gitea:
			page, env = h.url+"/"+h.name+"/pulls/1", append(env, "GITEA_TOKEN="+h.tokens[author])
		}
		id, laptop := r.idOf("Total skips"), harness.NewCLI(t, r.repo.Dir, slices.Concat(env, r.model.Env())...)
		laptop.Run("load", page+"/files").WantExit(0).WantStdout(id, "The label is misspelt").WantAbsent("Mean divides")
		laptop.Run("show", "--finding", id).WantExit(0).WantStdout("Fix the line and remove the mark.")
		laptop.Run("next").WantExit(0).WantStdout(id)
		laptop.Run("fix", "--finding", id, "--dry-run").WantExit(0)

		repository, _, _ := strings.Cut(strings.NewReplacer("/-/merge_requests", "/pull", "/pulls", "/pull").Replace(page), "/pull/")
		r.repo.Git("remote", "add", "origin", repository+".git")
		agent, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: laptop.Command("mcp")}, nil)
		harness.Must(t, err)
		defer agent.Close()
		result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "load_pull_request", Arguments: map[string]string{}})
		harness.Must(t, err)
		var loaded struct{ Total int }
		if text := result.Content[0].(*mcp.TextContent).Text; json.Unmarshal([]byte(text), &loaded) != nil || loaded.Total != 2 || !strings.Contains(text, id) {
			t.Errorf("the agent got %s", text)
		}
		r.model.WantCount(1)
	})
}

func TestLoadBelievesNoVisitorsSummaryAndSendsNoTokenElsewhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, "github")
	r.open()
	r.ci().WantExit(9)
	api := r.host.(gitHub).api
	second := api.OpenPull("feature", "main")
	api.AddComment(githubtest.Comment{Pull: second, Author: visitor, Body: r.summary()})
	laptop := harness.NewCLI(t, r.repo.Dir, r.serverEnv()...)
	laptop.Run("load", api.PullURL(second)).WantExit(1).WantStderr("no review yet")
	laptop.Run("load", "https://forge.invalid/acme/shop/pull/1").WantExit(2).WantStderr("no repository on a known forge", "GITEA_URL")
	laptop.Run("load", "twelve").WantExit(2).WantStderr("its number or its address")
}
