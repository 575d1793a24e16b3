package agent

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func describePi() description {
	return description{
		program: "pi", remedy: "install it with `npm install -g @mariozechner/pi-coding-agent`",
		variables: modelKeys + "PI_* ANTHROPIC_OAUTH_TOKEN", run: runPi,
	}
}

// runPi starts away from the checkout, whose .pi folder can run commands and replace
// the system prompt. The only project settings that pi finds are ours.
func runPi(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
	inv.file(".pi/settings.json", []byte(`{"retry":{"enabled":false,"provider":{"maxRetries":0}},"compaction":{"enabled":false}}`))
	thinking := string(inv.settings.Effort)
	if inv.settings.Effort == config.EffortNone {
		thinking = "off"
	}
	failed := inv.execute(ctx, proc.Command{
		Dir: inv.privateDir(), Stdin: strings.NewReader(inv.outsidePrompt()), Env: []string{"PI_OFFLINE=1"},
		// Each of these events repeats the whole message so far.
		SkipLines: `{"type":"message_update"`,
		Args: slices.Concat([]string{
			"--print", "--mode", "json", "--no-session", "--no-context-files", "--no-skills", "--no-extensions",
			"--no-prompt-templates", "--no-themes", "--tools", inv.reviewOrEdit("read,ls", "read,ls,edit,write"),
		}, optional("--model", inv.settings.Model), optional("--thinking", thinking)),
	})
	if failed != nil {
		return attempt.Reply{}, failed
	}
	return readPi(inv)
}

type piMessage struct {
	Role, StopReason, ErrorMessage string
	Content                        attempt.Content
	Usage                          struct {
		Input, Output, CacheRead, CacheWrite int
		Cost                                 struct{ Total float64 }
	}
}

func readPi(inv *invocation) (attempt.Reply, *attempt.Error) {
	type piEvent struct {
		Type    string
		Message piMessage
	}
	var got attempt.Reply
	var last piMessage
	for event := range events[piEvent](inv.result.Stdout) {
		if event.Type == "message_end" && event.Message.Role == "assistant" {
			last = event.Message
			got.Usage.Add(attempt.Usage{
				InputTokens:  last.Usage.Input + last.Usage.CacheRead + last.Usage.CacheWrite,
				OutputTokens: last.Usage.Output, CostUSD: last.Usage.Cost.Total,
				CachedTokens: last.Usage.CacheRead, CacheWriteTokens: last.Usage.CacheWrite,
			})
		}
	}
	got.Text = []byte(last.Content)
	// pi exits with 0 after an error, whose message starts with the HTTP status.
	switch last.StopReason {
	case "error":
		first, detail, _ := strings.Cut(last.ErrorMessage, " ")
		if status, err := strconv.Atoi(strings.TrimSuffix(first, ":")); err == nil {
			return got, attempt.StatusFailure(status, detail)
		}
		return got, attempt.TransportFailure(errors.New(last.ErrorMessage))
	case "length", "aborted":
		return got, attempt.Unfinished(last.StopReason)
	default:
		return got, inv.exitFailure()
	}
}
