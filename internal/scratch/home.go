package scratch

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// Homes lists the folders that may hold a store's trees, best first: scratch/ in the state
// directory, then folders for that store in the user's cache and the temporary directory.
// location is the store's. No two stores share a home, since only its own can tell that an owner lives.
//
// None lies in the work tree at top. From there a tool would climb into the user's own
// go.work, node_modules or repository, and the user's tools would descend into the copy.
func Homes(location, top string, environ config.Environ) []string {
	var candidates []string
	if filepath.IsAbs(location) {
		candidates = append(candidates, filepath.Join(location, "scratch"))
	}
	store := text.DigestOf(location)[:12]
	if cache := environ.Get("XDG_CACHE_HOME"); filepath.IsAbs(cache) {
		candidates = append(candidates, filepath.Join(cache, "clawrun", "scratch-"+store))
	} else if home := environ.Get("HOME"); filepath.IsAbs(home) {
		candidates = append(candidates, filepath.Join(home, ".cache", "clawrun", "scratch-"+store))
	}
	if temp := cmp.Or(environ.Get("TMPDIR"), "/tmp"); filepath.IsAbs(temp) {
		candidates = append(candidates, filepath.Join(temp, "clawrun-scratch-"+strconv.Itoa(os.Getuid())+"-"+store))
	}
	var homes []string
	for _, candidate := range candidates {
		if top == "" || !Inside(top, candidate) {
			homes = append(homes, filepath.Join(resolve(filepath.Dir(candidate)), filepath.Base(candidate)))
		}
	}
	return homes
}

// Top returns the top of the work tree that holds the checkout, or its root if there is no repository.
func Top(checkout *repo.Checkout) string {
	top := checkout.Root
	for prefix := filepath.Clean(checkout.Prefix); prefix != "."; prefix = filepath.Dir(prefix) {
		top = filepath.Dir(top)
	}
	return top
}

// Inside reports whether path, which need not exist, is dir or lies below it once links are followed.
func Inside(dir, path string) bool {
	_, inside := below(resolve(dir), resolve(path))
	return inside
}

func below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// firstUsable creates the first home that it can.
func firstUsable(homes []string) (string, error) {
	var failures []error
	for _, home := range homes {
		err := os.MkdirAll(home, 0o700)
		if err == nil {
			err = checkHome(home)
		}
		if err == nil {
			err = syscall.Access(home, writable)
		}
		if err == nil {
			return home, nil
		}
		failures = append(failures, err)
	}
	failures = append(failures, errors.New("set TMPDIR to a writable folder outside the checkout"))
	return "", fmt.Errorf("no place for a scratch tree: %w", errors.Join(failures...))
}

// writable is W_OK of access(2).
const writable = 2

// checkHome refuses a home that someone else may have planted in a shared folder such as /tmp.
func checkHome(home string) error {
	info, err := os.Lstat(home)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is not a folder", home)
	}
	parent, err := os.Stat(filepath.Dir(home))
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && parent.Mode()&os.ModeSticky != 0 && int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s belongs to another user", home)
	}
	return nil
}
