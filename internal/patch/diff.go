package patch

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Diff returns the changes in the form that git apply reads. prefix is the root's path
// within its repository, with a final slash, or "".
func (c Changes) Diff(prefix string) []byte {
	var out bytes.Buffer
	for _, change := range c {
		before, after := change.Before, change.After
		from, to := quotePath("a/"+prefix+string(change.Path)), quotePath("b/"+prefix+string(change.Path))
		fmt.Fprintf(&out, "diff --git %s %s\n", from, to)
		switch {
		case before == nil:
			from = "/dev/null"
			fmt.Fprintf(&out, "new file mode %s\n", after.gitMode())
		case after == nil:
			to = "/dev/null"
			fmt.Fprintf(&out, "deleted file mode %s\n", before.gitMode())
		case before.gitMode() != after.gitMode():
			fmt.Fprintf(&out, "old mode %s\nnew mode %s\n", before.gitMode(), after.gitMode())
		}
		// Its first line is a header of another form.
		_, hunks, _ := bytes.Cut(diff.Diff(from, before.content(), to, after.content()), []byte("\n"))
		out.Write(hunks)
	}
	return out.Bytes()
}

// quotePath quotes as git does, and also where there is a space.
func quotePath(path string) string {
	var out strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b > '~' || b == '"' || b == '\\' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	if out.Len() == len(path) && !strings.Contains(path, " ") {
		return path
	}
	return `"` + out.String() + `"`
}
