package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// acpSession is our side of one conversation with an ACP agent.
type acpSession struct {
	noServices
	inv        *invocation
	model, dir string

	mu         sync.Mutex
	text       []byte
	cost       float64
	overflowed bool
	ending     *acpEnding
	// calls holds what is known of each tool call: a request for permission may give only the id.
	calls map[acp.ToolCallId]toolCall
}

// acpEnding is a response that ends the conversation: the end of the turn, or an error.
type acpEnding struct {
	Result acp.PromptResponse
	Error  *acp.RequestError
}

type toolCall struct {
	kind  acp.ToolKind
	paths []string
}

// filter bounds what the agent sends, and takes the session updates out of it. The
// SDK would queue them, and hangs up when a burst of tokens fills its queue.
func (s *acpSession) filter(fromAgent io.Reader) io.Reader {
	others, pass := io.Pipe()
	go func() {
		defer func() { _ = pass.Close() }()
		limited := &io.LimitedReader{R: fromAgent, N: maxAgentOutput}
		lines := bufio.NewScanner(limited)
		// The SDK stops reading at 10 MiB a line, which would leave this goroutine blocked.
		lines.Buffer(nil, answer.MaxReplyBytes)
		for lines.Scan() {
			var message struct {
				Method string
				Params json.RawMessage
			}
			var notification acp.SessionNotification
			switch {
			case json.Unmarshal(lines.Bytes(), &message) != nil:
			case message.Method != acp.ClientMethodSessionUpdate:
				s.keepEnding(lines.Bytes())
				_, _ = pass.Write(append(slices.Clone(lines.Bytes()), '\n'))
			case json.Unmarshal(message.Params, &notification) == nil:
				s.update(notification.Update)
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.overflowed = limited.N == 0 || errors.Is(lines.Err(), bufio.ErrTooLong)
	}()
	return others
}

func (s *acpSession) keepEnding(line []byte) {
	var ending acpEnding
	if json.Unmarshal(line, &ending) == nil && (ending.Error != nil || ending.Result.StopReason != "") {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ending = &ending
	}
}

// outcome puts the agent's last word before the SDK's error. When an agent answers and
// exits at once, the SDK picks between the answer and the closed connection by chance.
func (s *acpSession) outcome(response acp.PromptResponse, err error) (acp.PromptResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil || s.ending == nil:
		return response, err
	case s.ending.Error != nil:
		return response, s.ending.Error
	default:
		return s.ending.Result, nil
	}
}

// SessionUpdate is never called: see filter.
func (*acpSession) SessionUpdate(context.Context, acp.SessionNotification) error { return nil }

func (s *acpSession) update(update acp.SessionUpdate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case update.AgentMessageChunk != nil && update.AgentMessageChunk.Content.Text != nil:
		s.text = append(s.text, update.AgentMessageChunk.Content.Text.Text...)
	case update.ToolCall != nil:
		// What came before a tool call was not the answer.
		s.text = nil
		call := update.ToolCall
		s.calls[call.ToolCallId] = toolCall{kind: call.Kind, paths: pathsOf(call.Locations, call.Content)}
	case update.UsageUpdate != nil && update.UsageUpdate.Cost != nil && update.UsageUpdate.Cost.Currency == "USD":
		s.cost = update.UsageUpdate.Cost.Amount
	}
}

func (s *acpSession) reply(response acp.PromptResponse) (got attempt.Reply, overflowed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	got = attempt.Reply{Text: slices.Clone(s.text), Usage: attempt.Usage{CostUSD: s.cost}}
	if used := response.Usage; used != nil {
		// Agents differ on whether inputTokens counts the cache. The total always does.
		got.Usage.InputTokens = int(max(used.InputTokens, used.TotalTokens-used.OutputTokens))
		got.Usage.OutputTokens = int(used.OutputTokens)
	}
	return got, s.overflowed
}

// RequestPermission allows only an edit request's work on files inside its directory.
func (s *acpSession) RequestPermission(_ context.Context, request acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	wanted := acp.PermissionOptionKindRejectOnce
	if s.permits(request.ToolCall) {
		wanted = acp.PermissionOptionKindAllowOnce
	}
	for _, option := range request.Options {
		if option.Kind == wanted {
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

func (s *acpSession) permits(asked acp.ToolCallUpdate) bool {
	s.mu.Lock()
	call := s.calls[asked.ToolCallId]
	s.mu.Unlock()
	if kind, given := asked.Kind.Value(); given {
		call.kind = kind
	}
	locations, _ := asked.Locations.Value()
	contents, _ := asked.Content.Value()
	paths := append(pathsOf(locations, contents), call.paths...)
	onFiles := []acp.ToolKind{acp.ToolKindRead, acp.ToolKindSearch, acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove}
	outside := func(path string) bool { return !isWithin(s.inv.Dir, path) }
	return s.inv.Edit && slices.Contains(onFiles, call.kind) && len(paths) > 0 && !slices.ContainsFunc(paths, outside)
}

func pathsOf(locations []acp.ToolCallLocation, contents []acp.ToolCallContent) []string {
	paths := lists.Map(locations, func(location acp.ToolCallLocation) string { return location.Path })
	for _, content := range contents {
		if content.Diff != nil {
			paths = append(paths, content.Diff.Path)
		}
	}
	return paths
}

// isWithin reports whether path, which need not exist, is in dir and outside its .git.
// No symlink is followed out of dir.
func isWithin(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	if err != nil || path != filepath.Clean(path) || !filepath.IsLocal(relative) ||
		slices.Contains(strings.Split(strings.ToLower(relative), "/"), ".git") {
		return false
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer func() { _ = root.Close() }()
	_, err = root.Stat(relative)
	return err == nil || errors.Is(err, os.ErrNotExist)
}
