package scratch

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxLauncherBytes = 1 << 20
	// editablePrefix starts the names of the files by which pip points at a project's source.
	editablePrefix = "__editable__"
)

// isLauncher reports whether installers write absolute paths into such a file: the scripts
// of a Python environment or of node_modules/.bin, and the pointers of an editable install.
func isLauncher(name string) bool {
	return slices.Contains([]string{"bin", ".bin"}, filepath.Base(filepath.Dir(name))) ||
		slices.Contains([]string{".pth", ".egg-link"}, filepath.Ext(name)) ||
		strings.HasPrefix(filepath.Base(name), editablePrefix)
}

// relocate leaves a binary alone, since a longer path would corrupt it.
func (w *WorkingCopy) relocate(content []byte) []byte {
	if bytes.IndexByte(content, 0) >= 0 {
		return content
	}
	return []byte(w.Relocate(string(content)))
}

// Relocate turns each absolute path into the user's tree, within s, into the same path in the copy.
func (w *WorkingCopy) Relocate(s string) string {
	var out strings.Builder
	for start := 0; ; {
		at := strings.Index(s[start:], w.top)
		if at < 0 {
			return out.String() + s[start:]
		}
		at += start
		end := at + len(w.top)
		out.WriteString(s[start:at])
		// A checkout at /app is not the /app in /usr/app or in /apple.
		if (at == 0 || !inName(s[at-1])) && (end == len(s) || !inName(s[end])) {
			out.WriteString(w.Dir)
		} else {
			out.WriteString(w.top)
		}
		start = end
	}
}

func inName(b byte) bool {
	return b >= 0x80 || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte("._-+@~})", b) >= 0
}
