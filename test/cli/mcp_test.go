package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/clawrun/clawrun/test/harness"
)

type arguments = map[string]any

// toolResult holds the keys of every tool's result that the tests read.
type toolResult struct {
	Verdict, Status, Code string
	Complete              bool
	Total, NextOffset     int
	NotReviewed, History  []string
	Finding               toolFinding
	Findings              []toolFinding
}

type toolFinding struct {
	ID, Title, Reason, Fix string
	Places                 []string
}

// mcpRig is the SDK's client, talking to `clawrun mcp` in a checkout with an uncommitted bug.
type mcpRig struct {
	*mcp.ClientSession
	t        *testing.T
	repo     *harness.Repo
	model    *harness.Model
	cli      *harness.CLI
	server   *exec.Cmd
	progress chan *mcp.ProgressNotificationParams
}

func newMCPRig(t *testing.T, flags ...string) *mcpRig {
	t.Parallel()
	r := &mcpRig{t: t, repo: harness.NewRepo(t, harness.Files{"cart/cart.go": soundCart}), model: harness.NewModel(t), progress: make(chan *mcp.ProgressNotificationParams, 100)}
	r.repo.Write(harness.Files{"cart/cart.go": buggyCart})
	r.cli = harness.NewCLI(t, r.repo.Path("cart"), r.model.Env()...)
	r.server = r.cli.Command(append([]string{"mcp"}, flags...)...)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, request *mcp.ProgressNotificationClientRequest) { r.progress <- request.Params },
	})
	var err error
	r.ClientSession, err = client.Connect(t.Context(), &mcp.CommandTransport{Command: r.server}, nil)
	harness.Must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// text returns what an agent would read.
func (r *mcpRig) text(tool string, args arguments, wantError bool) string {
	r.t.Helper()
	result, err := r.CallTool(r.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	harness.Must(r.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != wantError || len(text) > 64_000 {
		r.t.Fatalf("%s %v gave %d bytes, with isError %t: %.1000s", tool, args, len(text), result.IsError, text)
	}
	return text
}

func (r *mcpRig) call(tool string, args arguments) (result toolResult) {
	r.t.Helper()
	harness.Must(r.t, json.Unmarshal([]byte(r.text(tool, args, false)), &result))
	return result
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
}

func TestAnAgentCannotEndItsOwnBlockerUnlessTheOperatorAllowsIt(t *testing.T) {
	r := newMCPRig(t)
	id := r.call("review_change", arguments{"change": "uncommitted"}).Findings[0].ID
	for _, status := range []string{"false-positive", "wont-fix", "fixed"} {
		same(t, strings.Contains(r.text("triage_finding", arguments{"id": id, "status": status, "note": "n/a"}, true), "--allow-dismiss"), true)
	}
	r.call("triage_finding", arguments{"id": id, "status": "uncertain", "note": "I cannot reproduce it."})
	same(t, r.call("review_change", arguments{"change": "uncommitted"}).Verdict, "fail")
}

func TestMCPReviewsShowsAndTriages(t *testing.T) {
	r := newMCPRig(t, "--allow-dismiss")
	same(t, r.call("review_change", arguments{"change": "staged"}).Verdict, "pass")
	review := r.call("review_change", arguments{"change": "uncommitted", "paths": []string{"cart"}})
	id := review.Findings[0].ID
	same(t, review, toolResult{Verdict: "fail", Complete: true, Total: 1, Findings: []toolFinding{{
		id, "Total skips the first price", "The line is marked as a bug.", "Fix the line and remove the mark.", []string{"cart/cart.go:4"},
	}}})
	same(t, r.call("list_findings", nil).Findings[0].ID, id)
	same(t, r.call("list_findings", arguments{"severity": "low"}).Total, 0)

	r.repo.Git("switch", "-q", "-c", "work")
	r.repo.Commit("Change", nil)
	for _, args := range []arguments{{"change": "branch"}, {"change": "commit", "revision": "HEAD"}, {"change": "range", "revision": "main..work"}} {
		same(t, r.call("review_change", args).Verdict, "fail")
	}
	r.model.WantCount(1)

	same(t, r.call("triage_finding", arguments{"id": id[:8], "status": "false-positive", "note": "The caller checks this."}).Status, "false-positive")
	shown := r.call("show_finding", arguments{"id": id[:8]})
	same(t, shown.History, []string{"false-positive: Through MCP: The caller checks this."})
	same(t, strings.Contains(shown.Code, "4| \treturn prices[1]"), true)
	same(t, r.call("review_change", arguments{"change": "branch"}).Verdict, "pass")
	harness.Must(t, r.Close())
	same(t, r.server.ProcessState.ExitCode(), 0)
}

func TestMCPToolsChooseNoRootEndpointOrCommand(t *testing.T) {
	r := newMCPRig(t)
	tools, err := r.ListTools(t.Context(), nil)
	harness.Must(t, err)
	inputs := map[string][]string{}
	for _, tool := range tools.Tools {
		inputs[tool.Name] = slices.Sorted(maps.Keys(tool.InputSchema.(map[string]any)["properties"].(map[string]any)))
	}
	same(t, inputs, map[string][]string{
		"review_change": {"change", "paths", "revision"}, "list_findings": {"offset", "severity", "status"},
		"load_pull_request": {"offset", "pullRequest"}, "show_finding": {"id"}, "triage_finding": {"id", "note", "status"},
	})
	same(t, r.text("list_findings", nil, true), "nothing has been reviewed here yet; call review_change first")
	r.cli.Run("init").WantExit(0)
	for _, c := range []struct {
		tool, want string
		args       arguments
	}{
		{"review_change", "additional properties", arguments{"change": "staged", "provider": "command"}},
		{"review_change", "not a path inside the root", arguments{"change": "uncommitted", "paths": []string{".."}}},
		{"review_change", "not a path inside the root", arguments{"change": "uncommitted", "paths": []string{harness.TempDir(t)}}},
		{"review_change", "names no commit", arguments{"change": "commit", "revision": "--output=written"}},
		{"review_change", "names no commit", arguments{"change": "range", "revision": "--output=written..HEAD"}},
		{"review_change", "give a revision", arguments{"change": "commit"}},
		{"review_change", "give a revision", arguments{"change": "staged", "revision": "HEAD"}},
		{"review_change", "enum", arguments{"change": "all"}},
		{"list_findings", "minimum", arguments{"offset": -1}},
		{"show_finding", "--finding", arguments{"id": "../project"}},
		{"triage_finding", "give the reason", arguments{"id": "fnd_1", "status": "fixed", "note": " "}},
	} {
		if got := r.text(c.tool, c.args, true); !strings.Contains(got, c.want) {
			t.Errorf("%s %v gave %q, want %q", c.tool, c.args, got, c.want)
		}
	}
	r.model.WantCount(0)
}

func TestMCPResultsAreBounded(t *testing.T) {
	r := newMCPRig(t)
	const findings = 30
	var long []harness.Finding
	for i := range findings {
		path := fmt.Sprintf("part%02d/part.go", i)
		r.repo.Write(harness.Files{path: "package part\n"})
		finding := harness.NewFinding("high", strings.Repeat("title ", 500), path, 1)
		finding.Reasoning, finding.Recommendation = strings.Repeat("reason ", 2000), strings.Repeat("fix ", 2000)
		long = append(long, finding)
	}
	r.model.Handle("", func(harness.Call) harness.Reply { return harness.ReviewReply(long...) })
	review := r.call("review_change", arguments{"change": "uncommitted"})
	same(t, []int{review.Total, len(review.Findings)}, []int{findings, 10})
	first := r.call("list_findings", nil)
	last := r.call("list_findings", arguments{"offset": first.NextOffset})
	same(t, []int{len(first.Findings), len(last.Findings), last.NextOffset}, []int{25, 5, 0})
	same(t, len(r.call("show_finding", arguments{"id": last.Findings[0].ID}).Finding.Reason) <= 4000, true)
}

func TestMCPSaysWhatABudgetOrAFailureLeftUnread(t *testing.T) {
	r := newMCPRig(t, "--lanes", "general,security", "--max-calls", "1")
	r.model.Fail(1, 401, "the key "+harness.ModelKey+" is wrong")
	if got := r.text("review_change", arguments{"change": "uncommitted"}, true); !strings.Contains(got, "401") || strings.Contains(got, harness.ModelKey) {
		t.Errorf("want the failure without the key, got %q", got)
	}
	review := r.call("review_change", arguments{"change": "uncommitted"})
	if review.Complete || review.Verdict == "pass" || !strings.Contains(fmt.Sprint(review.NotReviewed), "max-calls") {
		t.Errorf("a spent budget gave %+v", review)
	}
}

// startReview returns once the review has reported progress and its call is held.
func (r *mcpRig) startReview(ctx context.Context) (ended chan error, gate *harness.Gate) {
	gate, ended = r.model.Hold(), make(chan error, 1)
	params := &mcp.CallToolParams{Name: "review_change", Arguments: arguments{"change": "uncommitted"}}
	params.SetProgressToken("token")
	go func() {
		_, err := r.CallTool(ctx, params)
		ended <- err
	}()
	r.model.WaitFor(1)
	got := <-r.progress
	same(r.t, fmt.Sprint(got.ProgressToken, ": ", got.Message), "token: reviewing with gateway")
	return ended, gate
}

func TestMCPReportsProgressAndCancels(t *testing.T) {
	r := newMCPRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended, gate := r.startReview(ctx)
	same(t, r.call("list_findings", nil).Total, 0)
	cancel()
	same(t, errors.Is(<-ended, context.Canceled), true)
	harness.Eventually(t, "the run is recorded as cancelled", func() bool { return strings.Contains(r.cli.Run("runs").Stdout, "cancelled") })
	gate.WaitAbandoned(1)
	gate.Release()
	same(t, r.call("review_change", arguments{"change": "uncommitted"}).Verdict, "fail")
}

func TestMCPStopsAReviewWhenItIsStopped(t *testing.T) {
	r := newMCPRig(t)
	ended, _ := r.startReview(t.Context())
	harness.Must(t, r.server.Process.Signal(syscall.SIGTERM))
	<-ended
	_ = r.Close() // It reports the exit code, which is checked next.
	same(t, r.server.ProcessState.ExitCode(), 143)
	same(t, strings.Contains(r.cli.Run("runs").Stdout, "cancelled"), true)
}
