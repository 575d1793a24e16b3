package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// InitOptions tunes [Workspace.Init].
type InitOptions struct {
	// Force describes the project again. Features, findings and an edited config stay.
	Force bool
}

// InitResult is what [Workspace.Init] wrote.
type InitResult struct {
	Created bool          `json:"created"`
	Project state.Project `json:"project"`
	Paths   []string      `json:"paths"`
}

// Init creates the state. Map and Review do so by themselves when it is missing.
func (w *Workspace) Init(ctx context.Context, options InitOptions) (*InitResult, error) {
	s, err := w.begin(ctx, changeScope{})
	if err != nil {
		return nil, err
	}
	defer s.end()
	exists, err := s.hasProject(ctx)
	if err != nil {
		return nil, err
	}
	if exists && !options.Force {
		return nil, config.Invalid("project already initialized; use --force")
	}
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	detected, err := mapper.Detect(ctx, snapshot)
	if err != nil {
		return nil, fmt.Errorf("detect the project: %w", err)
	}
	project, err := s.initialize(ctx, detected)
	if err != nil {
		return nil, err
	}
	paths := []string{}
	if dir := s.store.Dir(); dir != "" {
		paths = []string{filepath.Join(dir, "project.json"), filepath.Join(dir, configName)}
	}
	return &InitResult{Created: !exists, Project: project, Paths: paths}, nil
}

// hasProject is false for an unreadable record too, which is then set aside and rebuilt.
func (s *session) hasProject(ctx context.Context) (bool, error) {
	_, err := s.store.Project(ctx)
	if errors.Is(err, state.ErrNotFound) {
		return false, nil
	}
	return err == nil, s.tolerateUnreadable(err)
}

func (s *session) initializeIfNeeded(ctx context.Context, detected state.Detected) (bool, error) {
	exists, err := s.hasProject(ctx)
	if exists || err != nil {
		return false, err
	}
	_, err = s.initialize(ctx, detected)
	return err == nil, err
}

func (s *session) initialize(ctx context.Context, detected state.Detected) (state.Project, error) {
	origin, err := s.checkout.Origin(ctx)
	if err != nil {
		return state.Project{}, fmt.Errorf("read the remote: %w", err)
	}
	// The project record comes last, since it is what marks the state as initialized.
	if err := s.writeDefaultConfig(ctx, detected.Commands); err != nil {
		if s.place.inCheckout != "" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
			err = fmt.Errorf("%w; for a read-only checkout, give --state-dir a folder outside it", err)
		}
		return state.Project{}, fmt.Errorf("write %s: %w", configName, err)
	}
	root := s.checkout.Root
	project, err := s.store.UpdateProject(ctx, func(p *state.Project) error {
		p.Name, p.RootPath, p.Detected = filepath.Base(root), root, detected
		p.ID = cmp.Or(p.ID, fmt.Sprintf("prj_%s_%.10s", slug(p.Name), text.DigestOf(cmp.Or(origin.URL, root))))
		p.Git = state.ProjectGit{
			RemoteURL: state.OptionalString(origin.URL), DefaultBranch: state.OptionalString(origin.DefaultBranch),
			CurrentBranch: state.OptionalString(s.head.Branch), HeadSHA: state.OptionalString(s.head.Commit),
		}
		return nil
	})
	if err != nil {
		return project, fmt.Errorf("write the project record: %w", err)
	}
	return project, nil
}

// writeDefaultConfig never copies the checkout's config, which would make it the operator's.
func (s *session) writeDefaultConfig(ctx context.Context, commands state.Commands) error {
	if s.place.tracked[configName] {
		return nil
	}
	file := config.DefaultFile()
	file.Commands = commands
	return s.store.Shelf(state.Settings).Update(ctx, configName, func(old []byte) ([]byte, error) {
		if len(old) > 0 {
			return old, nil
		}
		return file.Encode()
	})
}

// slug makes name fit for an id.
func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	return fmt.Sprintf("%.32s", cmp.Or(strings.Join(words, "-"), "unnamed"))
}
