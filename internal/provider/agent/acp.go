package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// acpAuthRequired is the protocol's error code for a missing or refused login.
const acpAuthRequired = -32000

func describeACP(settings config.Provider) (description, *attempt.Error) {
	line, model := settings.ACP.Command, settings.Model
	switch {
	case line != "":
	case settings.Name == config.ProviderProto:
		line = "proto --acp"
	case settings.Name == config.ProviderACPX:
		var name string
		name, model, _ = strings.Cut(model, ":")
		line = map[string]string{
			"codex": "codex-acp", "claude": "claude-agent-acp", "gemini": "gemini --acp", "opencode": "opencode acp",
		}[cmp.Or(name, "codex")]
	}
	if line == "" {
		return description{}, attempt.Fail(attempt.Unavailable, "set CLAWPATCH_ACP_COMMAND to the command that starts the agent, such as codex-acp")
	}
	return description{
		program: shell, line: line, remedy: "install the agent, or set CLAWPATCH_ACP_COMMAND", promptOnly: true,
		variables: modelKeys + "CODEX_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN", routing: "OPENAI_BASE_URL ANTHROPIC_BASE_URL",
		run: func(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error) {
			return runACP(ctx, inv, model)
		},
	}, nil
}

// runACP starts away from the checkout: nothing is known of what the agent would load there.
func runACP(ctx context.Context, inv *invocation, model string) (attempt.Reply, *attempt.Error) {
	agentIn, toAgent, inErr := os.Pipe()
	fromAgent, agentOut, outErr := os.Pipe()
	defer closeAll(agentIn, toAgent, fromAgent, agentOut)
	if err := errors.Join(inErr, outErr); err != nil {
		return attempt.Reply{}, attempt.Fail(attempt.Failed, "open pipes to the agent: %w", err)
	}
	session := &acpSession{inv: inv, model: model, dir: inv.privateDir(), calls: map[acp.ToolCallId]toolCall{}}
	running, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan *attempt.Error, 1)
	go func() {
		failed := inv.execute(running, proc.Command{Dir: session.dir, Args: []string{"-c", inv.agent.line}, Stdin: agentIn, Stdout: agentOut})
		// This ends a conversation that is still reading, or blocked in a write.
		closeAll(agentOut, toAgent)
		ended <- failed
	}()
	connection := acp.NewClientSideConnection(session, toAgent, session.filter(fromAgent))
	connection.SetLogger(slog.New(slog.DiscardHandler))
	response, err := session.outcome(session.converse(ctx, connection))
	stop()
	stopped := <-ended

	got, overflowed := session.reply(response)
	switch {
	case overflowed:
		return got, attempt.Fail(attempt.Malformed, "malformed output: stopped after printing more than %d MiB", maxAgentOutput>>20)
	case err == nil && response.StopReason != acp.StopReasonEndTurn:
		return got, attempt.Unfinished(string(response.StopReason))
	case err == nil && len(inv.Schema) > 0 && len(got.Text) > 0 && !bytes.ContainsRune(got.Text, '{'):
		// Some agents end the turn normally after their own retries, with the error as its text.
		failed := attempt.Fail(attempt.Malformed, "malformed output: in place of an answer the agent said: %s", tail(got.Text, 4096))
		failed.Raw, failed.Systemic = got.Text, true
		return got, attempt.AlreadyRetried(failed)
	case err == nil:
		return got, nil
	case stopped != nil && !errors.Is(stopped, context.Canceled):
		return got, stopped
	case stopped == nil && acpFailure(err).Kind == attempt.Failed:
		// It ended before we stopped it, so its exit code says more than the broken connection.
		return got, cmp.Or(inv.exitFailure(), attempt.Fail(attempt.Failed, "the agent ended without an answer: %s", inv.stderrSummary()))
	default:
		return got, acpFailure(err)
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		// A pipe may be closed twice, and holds nothing to flush.
		_ = file.Close()
	}
}

func acpFailure(err error) *attempt.Error {
	if failed, ok := errors.AsType[*attempt.Error](err); ok {
		return failed
	}
	if refused, ok := errors.AsType[*acp.RequestError](err); ok {
		detail := refused.Message + " " + cmp.Or(attempt.ErrorDetail(refused.Data), string(refused.Data))
		if refused.Code == acpAuthRequired {
			return attempt.Fail(attempt.Auth, "the key or login was refused; log in with the agent itself: %s", detail)
		}
		err = errors.New(detail)
	}
	return attempt.AlreadyRetried(attempt.TransportFailure(err))
}

func (s *acpSession) converse(ctx context.Context, connection *acp.ClientSideConnection) (acp.PromptResponse, error) {
	var none acp.PromptResponse
	if _, err := connection.Initialize(ctx, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}); err != nil {
		return none, fmt.Errorf("initialize: %w", err)
	}
	opened, err := connection.NewSession(ctx, acp.NewSessionRequest{Cwd: s.dir, McpServers: []acp.McpServer{}})
	if err != nil {
		return none, fmt.Errorf("open a session: %w", err)
	}
	if err := s.configure(ctx, connection, opened); err != nil {
		return none, err
	}
	return connection.Prompt(ctx, acp.PromptRequest{
		SessionId: opened.SessionId, Prompt: []acp.ContentBlock{acp.TextBlock(s.inv.outsidePrompt())},
	})
}

// configure picks the mode in which the agent asks before it acts, and the model.
func (s *acpSession) configure(ctx context.Context, connection *acp.ClientSideConnection, opened acp.NewSessionResponse) error {
	if mode := askingMode(opened.Modes); mode != "" {
		if _, err := connection.SetSessionMode(ctx, acp.SetSessionModeRequest{SessionId: opened.SessionId, ModeId: mode}); err != nil {
			return fmt.Errorf("set the mode: %w", err)
		}
	}
	for _, setting := range []struct {
		category acp.SessionConfigOptionCategory
		value    string
	}{{"model", s.model}, {"thought_level", string(s.inv.settings.Effort)}} {
		if setting.value == "" {
			continue
		}
		id := optionID(opened.ConfigOptions, setting.category)
		if id == "" {
			return attempt.Fail(attempt.Unavailable, "the agent offers no %s option; choose it in CLAWPATCH_ACP_COMMAND instead", setting.category)
		}
		_, err := connection.SetSessionConfigOption(ctx, acp.SetSessionConfigOptionRequest{
			ValueId: &acp.SetSessionConfigOptionValueId{SessionId: opened.SessionId, ConfigId: id, Value: acp.SessionConfigValueId(setting.value)},
		})
		if err != nil {
			return fmt.Errorf("set the %s: %w", setting.category, err)
		}
	}
	return nil
}

func askingMode(modes *acp.SessionModeState) acp.SessionModeId {
	if modes == nil {
		return ""
	}
	for _, wanted := range []acp.SessionModeId{"read-only", "default"} {
		for _, mode := range modes.AvailableModes {
			if mode.Id == wanted {
				return wanted
			}
		}
	}
	return ""
}

func optionID(options []acp.SessionConfigOption, category acp.SessionConfigOptionCategory) acp.SessionConfigId {
	for _, option := range options {
		if choice := option.Select; choice != nil && choice.Category != nil && *choice.Category == category {
			return choice.Id
		}
	}
	return ""
}
