package quiet_test

import (
	"testing"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/test/harness"
)

func TestGuidanceInALegacyEncodingIsNamed(t *testing.T) {
	r := newRig(t, harness.Files{"a.py": "a = 1\n"})
	r.gate("--all", "--prompt-file", r.outside("rules.txt", "中文")).WantExit(0).WantAbsent("UTF-8")
	r.gate("--all", "--prompt-file", r.outside("rules.txt", gbk)).WantExit(0).WantStderr("rules.txt", "is not UTF-8")
	r.configure(`{"lanes": [{"name": "own", "guidance": "%s"}]}`, gbk)
	r.gate("--all", "--lanes", "own").WantExit(0).WantStderr("config.json", "is not UTF-8")
}

func TestAFixKeepsTheEncodingOrSaysWhyNot(t *testing.T) {
	const bug = "a = 1 # BUG(high): it is wrong"
	wide := func(s string) string { return string(text.EncodeUTF16(s, text.UTF16LE)) }
	for name, c := range map[string]struct {
		before, replacement, after string
		exit                       int
	}{
		"ASCII into GBK":     {"# " + gbk + "\n" + bug + "\n", "a = 2", "# " + gbk + "\na = 2\n", 0},
		"Chinese into GBK":   {"# " + gbk + "\n" + bug + "\n", "a = '好'", "# " + gbk + "\n" + bug + "\n", 1},
		"anything in UTF-16": {wide("# 中文\r\n" + bug + "\r\n"), "a = '好'\nb = 1", wide("# 中文\r\na = '好'\r\nb = 1\r\n"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, harness.Files{"a.py": c.before})
			r.gate("--all").WantExit(9)
			r.model.Handle("fix", func(harness.Call) harness.Reply {
				edit := map[string]string{"path": "a.py", "action": "replace", "oldText": bug, "newText": c.replacement}
				return harness.JSONReply(map[string]any{"summary": "Mended.", "edits": []any{edit}})
			})
			finding := harness.JSON[struct{ Items []struct{ ID string } }](r.cli.Run("report", "--json")).Items[0].ID
			if result := r.cli.Run("fix", "--finding", finding).WantExit(c.exit); c.exit != 0 {
				result.WantStderr("edit refused", "a.py", "encoding is not UTF-8")
			}
			if got := r.repo.Read("a.py"); got != c.after {
				t.Errorf("the file holds %q, want %q", got, c.after)
			}
		})
	}
}
