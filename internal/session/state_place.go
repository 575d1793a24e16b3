package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/clawrun/clawrun/internal/config"
)

const defaultStateDir = ".clawpatch"

// StatePlace says where the state lives and how much of it the checkout controls.
type StatePlace struct {
	Dir      string
	cacheDir string
	// InCheckout is Dir relative to the root, or "" if it lies outside.
	InCheckout string
	// Ignored are our own folders in the checkout, which are not code to review.
	Ignored []string
	// Tracked holds the names within the store that git tracks. They are never evidence of a review.
	Tracked map[string]bool
}

func (s *Session) stateDirSetting() string {
	return cmp.Or(s.Settings.StateDir, s.Settings.File.StateDir, defaultStateDir)
}

func (s *Session) findStatePlace(ctx context.Context) (StatePlace, error) {
	place := StatePlace{Dir: s.Absolute(s.stateDirSetting()), Tracked: map[string]bool{}}
	if s.Options.Store != nil {
		place.Dir = s.Options.Store.Dir()
	}
	if err := s.placeState(ctx, &place); err != nil {
		return place, err
	}
	if err := checkAccess(place.Dir); err != nil {
		return place, err
	}
	return place, s.placeCache(ctx, &place)
}

// checkAccess names the owner of a state directory that shuts us out, as after a redeploy
// under another uid. Otherwise the first file to be read would take the blame.
func checkAccess(dir string) error {
	_, denied := os.Stat(dir + "/.")
	var owner syscall.Stat_t
	if !errors.Is(denied, fs.ErrPermission) || syscall.Stat(dir, &owner) != nil {
		return nil
	}
	return fmt.Errorf("state directory %s: %w: it belongs to uid %d and group %d, and this process runs as uid %d; "+
		"run under that uid, or share the group", dir, errors.Unwrap(denied), owner.Uid, owner.Gid, os.Geteuid())
}

func (s *Session) placeState(ctx context.Context, place *StatePlace) error {
	relative, inside := s.Relative(place.Dir)
	if !inside {
		return nil
	}
	if relative == "." {
		return config.Invalid("the state directory is the checkout itself; give --state-dir a folder of its own")
	}
	names, hijacker, err := s.trackedUnder(ctx, relative)
	if err != nil {
		return err
	}
	if hijacker != "" {
		place.Dir = filepath.Join(s.Checkout.GitDir, "clawrun", filepath.FromSlash(s.Checkout.Prefix), "state")
		s.Warn(fmt.Sprintf("git tracks %q as a link, a file or a submodule, so the state is kept in %s", hijacker, place.Dir))
		return nil
	}
	if target, err := filepath.EvalSymlinks(place.Dir); err == nil && target != place.Dir {
		// An untracked link is the operator's own. Without git, only the operator's word tells.
		if !s.Checkout.IsGit() && s.environment.StateDir == "" {
			return config.Invalid("%s is a symbolic link; name the state directory with --state-dir", place.Dir)
		}
		place.Dir, place.Ignored = target, append(place.Ignored, relative)
		return s.placeState(ctx, place)
	}
	if relative != defaultStateDir && s.environment.StateDir == "" && slices.ContainsFunc(names, func(name string) bool { return !IsStateFile(name) }) {
		return config.Invalid("the config file's stateDir is %q, which holds source files; give the state a folder of its own", relative)
	}
	place.InCheckout, place.Ignored = relative, append(place.Ignored, relative)
	for _, name := range names {
		place.Tracked[name] = true
	}
	return nil
}

func (s *Session) placeCache(ctx context.Context, place *StatePlace) error {
	if s.Settings.CacheDir == "" {
		return nil
	}
	dir := s.Absolute(s.Settings.CacheDir)
	if relative, inside := s.Relative(dir); inside {
		names, hijacker, err := s.trackedUnder(ctx, relative)
		if err != nil {
			return err
		}
		if relative == "." || hijacker != "" || len(names) > 0 {
			s.Warn("CLAWPATCH_CACHE_DIR is not used, because git tracks files in it; choose a folder outside the checkout")
			return nil
		}
		place.Ignored = append(place.Ignored, relative)
	}
	place.cacheDir = dir
	return nil
}

// trackedUnder lists what git tracks in dir, relative to it. hijacker is a tracked
// entry that stands where dir or one of its parents should be.
func (s *Session) trackedUnder(ctx context.Context, dir string) (names []string, hijacker string, err error) {
	top, _, _ := strings.Cut(dir, "/")
	paths, err := s.Checkout.Tracked(ctx, top)
	if err != nil {
		return nil, "", fmt.Errorf("list what git tracks in %s: %w", dir, err)
	}
	for _, path := range paths {
		if strings.HasPrefix(dir+"/", path+"/") {
			return nil, path, nil
		}
		if name, found := strings.CutPrefix(path, dir+"/"); found {
			names = append(names, name)
		}
	}
	return names, "", nil
}

// Absolute resolves path against the root, and spells a path into the checkout as the
// root is spelled, even if it was given through a link to the checkout.
func (s *Session) Absolute(path string) string {
	if !filepath.IsAbs(path) {
		return filepath.Join(s.Checkout.Root, path)
	}
	path = filepath.Clean(path)
	root, err := os.Stat(s.Checkout.Root)
	for parent := path; err == nil && parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil && os.SameFile(info, root) {
			return filepath.Join(s.Checkout.Root, strings.TrimPrefix(path, parent))
		}
	}
	return path
}

// Relative returns the absolute path as the checkout names it, if it lies inside.
func (s *Session) Relative(path string) (string, bool) {
	relative, err := filepath.Rel(s.Checkout.Root, path)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// IsStateFile tells the records of a team that commits its state from code hidden among them.
func IsStateFile(name string) bool {
	return name == ".gitignore" || slices.Contains([]string{".json", ".md"}, path.Ext(name))
}
