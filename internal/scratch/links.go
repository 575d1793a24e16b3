package scratch

import (
	"context"
	"os"
	"path/filepath"
)

// link copies a link so that whatever led into the user's tree leads into the copy.
func (c *copier) link(ctx context.Context, m mount, from, name string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return unlessDispensable(err, false)
	}
	file := &copied{from: from, target: target, isSource: c.sources.has(name)}
	destination := target
	if !filepath.IsAbs(target) {
		destination = filepath.Join(filepath.Dir(from), target)
	}
	if inCopy, inside := c.counterpart(m, destination); inside {
		if filepath.IsAbs(target) || filepath.Join(c.Dir, filepath.Dir(name), target) != inCopy {
			file.target = inCopy
		}
		return c.add(name, file)
	}
	// The user's own link to dependencies elsewhere: those copies need protecting too.
	if m.name == "." && isDependencyFolder(filepath.Base(name)) && !c.sources.tracked[name] {
		if info, err := os.Stat(from); err == nil && info.IsDir() && !Inside(from, c.Dir) {
			return c.folder(ctx, mount{from: resolve(from), name: name}, resolve(from), name)
		}
	}
	file.target = destination
	if file.isSource {
		c.withheld[name] = destination
		return nil
	}
	return c.add(name, file)
}

// counterpart returns where a path of the user's lies in the copy, if it does.
func (c *copier) counterpart(m mount, path string) (string, bool) {
	for _, spelling := range []func(string) string{filepath.Clean, resolve} {
		for _, from := range []mount{m, {from: c.top, name: "."}} {
			if relative, inside := below(from.from, spelling(path)); inside {
				return filepath.Join(c.Dir, from.name, relative), true
			}
		}
	}
	return "", false
}
