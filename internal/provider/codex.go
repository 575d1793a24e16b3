package provider

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
)

func describeCodex(settings config.Provider) description {
	return description{
		program: "codex", remedy: "install it with `npm install -g @openai/codex`",
		variables: "CODEX_* OPENAI_API_KEY OPENAI_BASE_URL OPENAI_ORGANIZATION OPENAI_PROJECT AZURE_OPENAI_*",
		identity:  settings.Codex.Config.Overrides(), routing: "OPENAI_BASE_URL",
		run: runCodex,
	}
}

func runCodex(ctx context.Context, job *job) (reply, *Error) {
	lastMessage := job.scratch("answer.json")
	args := slices.Concat(
		[]string{"exec", "--json", "--ephemeral", "--ignore-rules", "--cd", job.Dir, "--output-last-message", lastMessage},
		codexSandbox(job), optional("--model", job.settings.Model))
	if len(job.Schema) > 0 {
		args = append(args, "--output-schema", job.file("schema.json", job.Schema))
	}
	if job.settings.SkipGitRepoCheck || !job.agent.options.IsGit {
		args = append(args, "--skip-git-repo-check")
	}
	for _, override := range codexOverrides(job) {
		args = append(args, "-c", override)
	}
	if failed := job.execute(ctx, proc.Command{Args: append(args, "-"), Stdin: strings.NewReader(job.Prompt)}); failed != nil {
		return reply{}, failed
	}
	return readCodex(job, lastMessage)
}

func codexSandbox(job *job) []string {
	switch sandbox := job.settings.Codex.Sandbox; {
	case sandbox == "bypass" || sandbox == "none":
		return []string{"--dangerously-bypass-approvals-and-sandbox"}
	case job.Edit && (sandbox == "" || sandbox == "read-only"):
		return []string{"--sandbox", "workspace-write"}
	default:
		return []string{"--sandbox", cmp.Or(sandbox, "read-only")}
	}
}

// codexOverrides puts ours last, so that they win.
func codexOverrides(job *job) []string {
	overrides := append([]string{`web_search="disabled"`}, job.settings.Codex.Config.Overrides()...)
	if job.settings.Effort != "" {
		overrides = append(overrides, fmt.Sprintf("model_reasoning_effort=%q", job.settings.Effort))
	}
	// A project that the user once trusted starts the MCP servers in its .codex folder.
	// Trust may be recorded for the directory or for any above it.
	var projects []string
	for dir := job.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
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
		Output int `json:"output_tokens"`
	}
}

func readCodex(job *job, lastMessage string) (reply, *Error) {
	var got reply
	var reconnected bool
	for event := range events[codexEvent](job.result.Stdout) {
		switch event.Type {
		case "item.completed":
			if event.Item.Type == "agent_message" {
				got.text = []byte(event.Item.Text)
			}
		case "turn.completed":
			got.usage.add(Usage{InputTokens: event.Usage.Input, OutputTokens: event.Usage.Output})
		case "error":
			reconnected = reconnected || strings.HasPrefix(event.Message, "Reconnecting")
		case "turn.failed":
			failed := codexFailure(event.Error.Message)
			// Only a 429 can come back without codex having retried it in silence.
			failed.retried = reconnected || failed.Kind != RateLimit
			return got, failed
		}
	}
	if failed := job.exitFailure(); failed != nil {
		if bytes.Contains(job.result.Stderr, []byte("input_too_large")) {
			return got, failure(Overflow, "the prompt is longer than codex takes")
		}
		return got, failed
	}
	if len(got.text) == 0 {
		var err error
		if got.text, err = readReplyFile(lastMessage); err != nil && !errors.Is(err, os.ErrNotExist) {
			return got, failure(Failed, "read the reply: %w", err)
		}
	}
	return got, nil
}

func readReplyFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, answer.MaxReplyBytes+1))
}

var codexStatus = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:unexpected status|exceeded retry limit, last status:) (\d{3})`)
})

// codexFailure goes by how the message of a failed turn starts: codex gives no code.
func codexFailure(message string) *Error {
	startsWith := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(message, start) })
	}
	if match := codexStatus().FindStringSubmatch(message); match != nil {
		status, _ := strconv.Atoi(match[1])
		return statusFailure(status, message)
	}
	switch detail := errorDetail([]byte(message)); {
	case detail != "":
		// The body of a 400 is passed on as it came.
		return statusFailure(http.StatusBadRequest, detail)
	case startsWith("Codex ran out of room"):
		return failure(Overflow, "the prompt is too long for the model: %s", message)
	case startsWith("Quota exceeded", "You've hit your usage limit", "You’ve hit your usage limit"):
		return failure(Quota, "the quota is spent: %s", message)
	case startsWith("Missing environment variable"):
		return failure(Auth, "no key; name its variable in CLAWPATCH_PASS_ENV: %s", message)
	case startsWith("Your access token could not be refreshed"):
		return failure(Auth, "the login was refused: %s", message)
	default:
		return transportFailure(errors.New(message))
	}
}
