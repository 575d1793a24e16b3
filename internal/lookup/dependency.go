package lookup

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/view"
)

// installFolders are where package managers put dependencies, below a project's folder.
var installFolders = []string{"node_modules", "vendor", ".venv/lib/python*/site-packages", "venv/lib/python*/site-packages"}

// dependency searches, reads or lists the source of an installed package.
func (s *Server) dependency(ctx context.Context, args arguments) (Result, error) {
	name := strings.TrimSpace(args.Name)
	dir := ""
	if fs.ValidPath(name) && !strings.HasPrefix(name, ".") && !strings.ContainsAny(name, `*?[\`) {
		dir = s.findDependency(ctx, name)
	}
	if dir == "" {
		return Result{}, fmt.Errorf("the source of %s is not on this disk", echo(name))
	}
	var files *repo.Snapshot
	folder, err := repo.Open(ctx, dir, nil) // With no PATH there is no git, which would ignore these files.
	if err == nil {
		files, err = folder.Snapshot(ctx, repo.SnapshotOptions{})
	}
	if err != nil {
		return Result{}, fmt.Errorf("the source of %s cannot be read", echo(name))
	}
	defer func() { _ = files.Close() }() // It was only read.
	hide := func(file string) bool {
		tracked := strings.TrimPrefix(path.Join(dir, file), s.options.Checkout.Root+"/")
		return s.tree.Has(tracked) && s.withheld(tracked)
	}
	inner, tool := New(&view.View{Snapshot: files, Mask: s.tree.Mask}, Options{Hide: hide}), listTool
	if args.Query != "" {
		tool = searchTool
	} else if files.Has(args.Path) {
		tool = readTool
	}
	result, err := inner.call(ctx, tool, args, everyFile)
	// Its lines are no part of the reviewed tree.
	return Result{Text: result.Text}, err
}

// findDependency returns a package's folder, or "". It looks beside the changed files and above them.
func (s *Server) findDependency(ctx context.Context, name string) string {
	root, folders := s.options.Checkout.Root, []string{"."}
	for _, file := range s.tree.Diff.Paths() {
		for folder := path.Dir(file); !slices.Contains(folders, folder); folder = path.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	for _, folder := range slices.Backward(folders) {
		for _, install := range installFolders {
			found, _ := fs.Glob(os.DirFS(filepath.Join(root, folder)), install+"/"+name) // The pattern is sound.
			for _, match := range found {
				// A change can commit a link, so the folder must really lie among the checkout's dependencies.
				dir, _ := filepath.EvalSymlinks(filepath.Join(root, folder, match))
				if inside, isInside := strings.CutPrefix(dir, root); isInside && strings.HasPrefix(inside, "/") && strings.Contains(inside, "/"+path.Base(install)+"/") {
					return dir
				}
			}
		}
		if dir := s.findGoModule(ctx, path.Join(folder, "go.mod"), name); dir != "" {
			return dir
		}
	}
	return ""
}

// findGoModule returns a package's folder in the module cache. The base must require its module too,
// since the cache may hold other projects' private modules.
func (s *Server) findGoModule(ctx context.Context, goMod, name string) string {
	required := func(content []byte, _ error) (best module.Version) {
		if file, err := modfile.ParseLax(goMod, content, nil); err == nil {
			for _, each := range file.Require {
				if within(name, each.Mod.Path) && len(each.Mod.Path) > len(best.Path) {
					best = each.Mod
				}
			}
		}
		return best
	}
	now := required(s.tree.Read(goMod))
	if now.Path == "" || s.options.GoModules == "" || required(s.tree.ReadAt(ctx, s.options.Checkout, s.options.Base, goMod)).Path != now.Path {
		return ""
	}
	escapedPath, pathErr := module.EscapePath(now.Path)
	version, versionErr := module.EscapeVersion(now.Version)
	dir := filepath.Join(s.options.GoModules, escapedPath+"@"+version, strings.TrimPrefix(name, now.Path))
	if _, err := os.Stat(dir); err != nil || pathErr != nil || versionErr != nil {
		return ""
	}
	return dir
}
