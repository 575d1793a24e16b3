package agent

import (
	"errors"
	"os"
	"path/filepath"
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
