package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/clawrun/clawrun/internal/config"
)

const defaultStateDir = ".clawpatch"

// statePlace says where the state lives and how much of it the checkout controls.
type statePlace struct {
	dir      string
	cacheDir string
	// inCheckout is dir relative to the root, or "" if it lies outside.
	inCheckout string
	// ignored are our own folders in the checkout, which are not code to review.
	ignored []string
	// tracked holds the names within the store that git tracks. They are never evidence of a review.
	tracked map[string]bool
}

func (s *session) stateDirSetting() string {
	return cmp.Or(s.settings.StateDir, s.settings.File.StateDir, defaultStateDir)
}

func (s *session) findStatePlace(ctx context.Context) (statePlace, error) {
	place := statePlace{dir: s.absolute(s.stateDirSetting()), tracked: map[string]bool{}}
	if s.options.Store != nil {
		place.dir = s.options.Store.Dir()
	}
	if err := s.placeState(ctx, &place); err != nil {
		return place, err
	}
	if err := checkAccess(place.dir); err != nil {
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

func (s *session) placeState(ctx context.Context, place *statePlace) error {
	relative, inside := s.relative(place.dir)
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
		place.dir = filepath.Join(s.checkout.GitDir, "clawrun", filepath.FromSlash(s.checkout.Prefix), "state")
		s.warn(fmt.Sprintf("git tracks %q as a link, a file or a submodule, so the state is kept in %s", hijacker, place.dir))
		return nil
	}
	if target, err := filepath.EvalSymlinks(place.dir); err == nil && target != place.dir {
		// An untracked link is the operator's own. Without git, only the operator's word tells.
		if !s.checkout.IsGit() && s.environment.StateDir == "" {
			return config.Invalid("%s is a symbolic link; name the state directory with --state-dir", place.dir)
		}
		place.dir, place.ignored = target, append(place.ignored, relative)
		return s.placeState(ctx, place)
	}
	if relative != defaultStateDir && s.environment.StateDir == "" && slices.ContainsFunc(names, func(name string) bool { return !isStateFile(name) }) {
		return config.Invalid("the config file's stateDir is %q, which holds source files; give the state a folder of its own", relative)
	}
	place.inCheckout, place.ignored = relative, append(place.ignored, relative)
	for _, name := range names {
		place.tracked[name] = true
	}
	return nil
}

func (s *session) placeCache(ctx context.Context, place *statePlace) error {
	if s.settings.CacheDir == "" {
		return nil
	}
	dir := s.absolute(s.settings.CacheDir)
	if relative, inside := s.relative(dir); inside {
		names, hijacker, err := s.trackedUnder(ctx, relative)
		if err != nil {
			return err
		}
		if relative == "." || hijacker != "" || len(names) > 0 {
			s.warn("CLAWPATCH_CACHE_DIR is not used, because git tracks files in it; choose a folder outside the checkout")
			return nil
		}
		place.ignored = append(place.ignored, relative)
	}
	place.cacheDir = dir
	return nil
}

// trackedUnder lists what git tracks in dir, relative to it. hijacker is a tracked
// entry that stands where dir or one of its parents should be.
func (s *session) trackedUnder(ctx context.Context, dir string) (names []string, hijacker string, err error) {
	top, _, _ := strings.Cut(dir, "/")
	paths, err := s.checkout.Tracked(ctx, top)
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

// absolute resolves path against the root, and spells a path into the checkout as the
// root is spelled, even if it was given through a link to the checkout.
func (s *session) absolute(path string) string {
	if !filepath.IsAbs(path) {
		return filepath.Join(s.checkout.Root, path)
	}
	path = filepath.Clean(path)
	root, err := os.Stat(s.checkout.Root)
	for parent := path; err == nil && parent != filepath.Dir(parent); parent = filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil && os.SameFile(info, root) {
			return filepath.Join(s.checkout.Root, strings.TrimPrefix(path, parent))
		}
	}
	return path
}

// relative returns the absolute path as the checkout names it, if it lies inside.
func (s *session) relative(path string) (string, bool) {
	relative, err := filepath.Rel(s.checkout.Root, path)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&os.ModeSymlink != 0
}
