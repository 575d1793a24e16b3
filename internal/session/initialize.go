package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// HasProject is false for an unreadable record too, which is then set aside and rebuilt.
func (s *Session) HasProject(ctx context.Context) (bool, error) {
	_, err := s.Store.Project(ctx)
	if errors.Is(err, state.ErrNotFound) {
		return false, nil
	}
	return err == nil, s.TolerateUnreadable(err)
}

// InitializeIfNeeded reports whether it had to create the state.
func (s *Session) InitializeIfNeeded(ctx context.Context, detect func() state.Detected) (bool, error) {
	exists, err := s.HasProject(ctx)
	if exists || err != nil {
		return false, err
	}
	_, err = s.Initialize(ctx, detect())
	return err == nil, err
}

// Initialize writes the project's record, and a config file if there is none.
func (s *Session) Initialize(ctx context.Context, detected state.Detected) (state.Project, error) {
	origin, err := s.Checkout.Origin(ctx)
	if err != nil {
		return state.Project{}, fmt.Errorf("read the remote: %w", err)
	}
	// The project record comes last, since it is what marks the state as initialized.
	if err := s.writeDefaultConfig(ctx, detected.Commands); err != nil {
		if s.Place.InCheckout != "" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
			err = fmt.Errorf("%w; for a read-only checkout, give --state-dir a folder outside it", err)
		}
		return state.Project{}, fmt.Errorf("write %s: %w", ConfigName, err)
	}
	root := s.Checkout.Root
	_, composerName, _ := strings.Cut(s.packageName("composer.json"), "/") // The vendor comes first.
	name := cmp.Or(s.packageName("package.json"), composerName, filepath.Base(root))
	project, err := s.Store.UpdateProject(ctx, func(p *state.Project) error {
		p.Name, p.RootPath, p.Detected = name, root, detected
		p.ID = cmp.Or(p.ID, fmt.Sprintf("prj_%s_%.10s", Slug(p.Name), text.DigestOf(cmp.Or(origin.URL, root))))
		p.Git = state.ProjectGit{
			RemoteURL: state.OptionalString(origin.URL), DefaultBranch: state.OptionalString(origin.DefaultBranch),
			CurrentBranch: state.OptionalString(s.Head.Branch), HeadSHA: state.OptionalString(s.Head.Commit),
		}
		return nil
	})
	if err != nil {
		return project, fmt.Errorf("write the project record: %w", err)
	}
	return project, nil
}

// packageName returns the name in a JSON manifest of the root, or "" if that cannot be read.
func (s *Session) packageName(file string) string {
	const maxNameBytes = 214 // npm's limit.
	var manifest struct{ Name string }
	if info, err := os.Lstat(s.Absolute(file)); err == nil && info.Mode().IsRegular() {
		data, _ := text.ReadFile(s.Absolute(file), config.MaxFileBytes)
		_ = json.Unmarshal([]byte(text.Decode(data)), &manifest)
	}
	return text.Clip(text.OneLine(manifest.Name), maxNameBytes)
}

// writeDefaultConfig never copies the checkout's config, which would make it the operator's.
func (s *Session) writeDefaultConfig(ctx context.Context, commands state.Commands) error {
	if s.Place.Tracked[ConfigName] {
		return nil
	}
	file := config.DefaultFile()
	file.Commands = commands
	return s.Store.Shelf(state.Settings).Update(ctx, ConfigName, func(old []byte) ([]byte, error) {
		if len(old) > 0 {
			return old, nil
		}
		return file.Encode()
	})
}

// Slug makes name fit for an id.
func Slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	return fmt.Sprintf("%.32s", cmp.Or(strings.Join(words, "-"), "unnamed"))
}
