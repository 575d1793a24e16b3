package agent

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/clawrun/clawrun/internal/provider/attempt"
)

func TestACPPermitsOnlyEditsInsideTheDirectory(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := errors.Join(os.Symlink(outside, dir+"/link"), os.Symlink(outside+"/absent", dir+"/dangling")); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		edit bool
		kind acp.ToolKind
		path string
		want bool
	}{
		{true, acp.ToolKindEdit, dir + "/new/file.go", true},
		{false, acp.ToolKindEdit, dir + "/file.go", false},
		{true, acp.ToolKindExecute, dir + "/file.go", false},
		{true, acp.ToolKindEdit, "file.go", false},
		{true, acp.ToolKindEdit, filepath.Join(outside, "file.go"), false},
		{true, acp.ToolKindEdit, dir + "/link/file.go", false},
		{true, acp.ToolKindEdit, dir + "/link/../file.go", false},
		{true, acp.ToolKindEdit, dir + "/dangling", false},
		{true, acp.ToolKindEdit, dir + "/.git", false},
	} {
		session := acpSession{inv: &invocation{Request: attempt.Request{Dir: dir, Edit: test.edit}}}
		call := acp.ToolCallUpdate{Kind: acp.PatchSet(test.kind), Locations: acp.PatchSet([]acp.ToolCallLocation{{Path: test.path}})}
		if got := session.permits(call); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestACPKeepsTheLastWordOfAnAgentThatExitsAtOnce(t *testing.T) {
	closed := errors.New("the connection closed")
	for _, test := range []struct {
		line, wantErr string
		want          acp.StopReason
	}{
		{`{"id":3,"result":{"stopReason":"end_turn"}}`, "", acp.StopReasonEndTurn},
		{`{"id":3,"error":{"code":-32000,"message":"log in"}}`, "log in", ""},
		{`{"id":2,"result":{"sessionId":"s"}}`, closed.Error(), ""},
	} {
		session := &acpSession{}
		if _, err := io.Copy(io.Discard, session.filter(strings.NewReader(test.line))); err != nil {
			t.Fatal(err)
		}
		got, err := session.outcome(acp.PromptResponse{}, closed)
		if got.StopReason != test.want || (err == nil) != (test.wantErr == "") || err != nil && !strings.Contains(err.Error(), test.wantErr) {
			t.Errorf("%s: got %q, %v", test.line, got.StopReason, err)
		}
	}
}
