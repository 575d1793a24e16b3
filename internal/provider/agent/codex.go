package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/text"
)

func describeCodex(settings config.Provider) description {
	return description{
		program: "codex", remedy: "install it with `npm install -g @openai/codex`",
		variables: "CODEX_* OPENAI_API_KEY OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT AZURE_OPENAI_*",
		identity:  settings.Codex.Config.Overrides(), routing: "OPENAI_BASE_URL",
		run: runCodex,
	}
}

func runCodex(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	lastMessage := inv.scratch("answer.json")
	args := slices.Concat(
		[]string{"exec", "--json", "--ephemeral", "--ignore-rules", "--cd", inv.Dir, "--output-last-message", lastMessage},
		codexSandbox(inv), optional("--model", inv.settings.Model))
	if len(inv.Schema) > 0 {
		args = append(args, "--output-schema", inv.file("schema.json", inv.Schema))
	}
	// A review in another folder is of a copy, which has no repository.
	if inv.settings.SkipGitRepoCheck || !inv.agent.options.IsGit || !inv.Edit && inv.Dir != inv.agent.options.Dir {
		args = append(args, "--skip-git-repo-check")
	}
	for _, override := range codexOverrides(inv) {
		args = append(args, "-c", override)
	}
	if failed := inv.execute(ctx, proc.Command{Args: append(args, "-"), Stdin: strings.NewReader(inv.Prompt)}); failed != nil {
		return attempt.Reply{}, failed
	}
	return readCodex(inv, lastMessage)
}

func codexSandbox(inv *invocation) []string {
	switch sandbox := inv.settings.Codex.Sandbox; {
	case sandbox == "bypass" || sandbox == "none":
		return []string{"--dangerously-bypass-approvals-and-sandbox"}
	case inv.Edit && (sandbox == "" || sandbox == "read-only"):
		return []string{"--sandbox", "workspace-write"}
	default:
		return []string{"--sandbox", cmp.Or(sandbox, "read-only")}
	}
}

// codexOverrides puts ours last, so that they win.
func codexOverrides(inv *invocation) []string {
	overrides := append([]string{`web_search="disabled"`}, inv.settings.Codex.Config.Overrides()...)
	if inv.settings.Effort != "" {
		overrides = append(overrides, fmt.Sprintf("model_reasoning_effort=%q", inv.settings.Effort))
	}
	// A project that the user once trusted starts the MCP servers in its .codex folder.
	// Trust may be recorded for the directory or for any above it.
	var projects []string
	for dir := inv.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		projects = append(projects, strconv.Quote(dir)+`={trust_level="untrusted"}`)
	}
	return append(overrides, `approval_policy="never"`, "project_doc_max_bytes=0", "projects={"+strings.Join(projects, ",")+"}")
}

type codexEvent struct {
	Type, Message string
	Item          struct{ Type, Text string }
	Error         struct{ Message string }
	Usage         struct {
		Input  int `json:"input_tokens"`
		Cached int `json:"cached_input_tokens"`
		Output int `json:"output_tokens"`
	}
}

func readCodex(inv *invocation, lastMessage string) (attempt.Reply, *attempt.Error) {
	var got attempt.Reply
	var reconnected bool
	for event := range events[codexEvent](inv.result.Stdout) {
		switch event.Type {
		case "item.completed":
			if event.Item.Type == "agent_message" {
				got.Text = []byte(event.Item.Text)
			}
		case "turn.completed":
			got.Usage.Add(attempt.Usage{InputTokens: event.Usage.Input, CachedTokens: event.Usage.Cached, OutputTokens: event.Usage.Output})
		case "error":
			reconnected = reconnected || strings.HasPrefix(event.Message, "Reconnecting")
		case "turn.failed":
			failed := codexFailure(event.Error.Message)
			// Only a 429 can come back without codex having retried it in silence.
			failed.Retried = reconnected || failed.Kind != attempt.RateLimit
			return got, failed
		}
	}
	if failed := inv.exitFailure(); failed != nil {
		if bytes.Contains(inv.result.Stderr, []byte("input_too_large")) {
			return got, attempt.Fail(attempt.Overflow, "the prompt is longer than codex takes")
		}
		return got, failed
	}
	if len(got.Text) == 0 {
		var err error
		if got.Text, err = text.ReadFile(lastMessage, answer.MaxReplyBytes); err != nil && !errors.Is(err, os.ErrNotExist) {
			return got, attempt.Fail(attempt.Failed, "read the reply: %w", err)
		}
	}
	return got, nil
}

var codexStatus = text.Pattern(`^(?:unexpected status|exceeded retry limit, last status:) (\d{3})`)

// codexFailure goes by how the message of a failed turn starts: codex gives no code.
func codexFailure(message string) *attempt.Error {
	if match := codexStatus().FindStringSubmatch(message); match != nil {
		status, _ := strconv.Atoi(match[1])
		return attempt.StatusFailure(status, message)
	}
	switch detail := attempt.ErrorDetail([]byte(message)); {
	case detail != "":
		// The body of a 400 is passed on as it came.
		return attempt.StatusFailure(http.StatusBadRequest, detail)
	case text.StartsWithAny(message, "Codex ran out of room"):
		return attempt.Fail(attempt.Overflow, "the prompt is too long for the model: %s", message)
	case text.StartsWithAny(message, "Quota exceeded", "You've hit your usage limit", "You’ve hit your usage limit"):
		return attempt.Fail(attempt.Quota, "the quota is spent: %s", message)
	case text.StartsWithAny(message, "Missing environment variable"):
		return attempt.Fail(attempt.Auth, "no key; name its variable in CLAWPATCH_PASS_ENV: %s", message)
	case text.StartsWithAny(message, "Your access token could not be refreshed"):
		return attempt.Fail(attempt.Auth, "the login was refused: %s", message)
	default:
		return attempt.TransportFailure(errors.New(message))
	}
}
