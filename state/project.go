package state

import "errors"

// Project describes the repository that a store belongs to.
type Project struct {
	record
	ID        string     `json:"projectId"`
	Name      string     `json:"name"`
	RootPath  string     `json:"rootPath"`
	Git       ProjectGit `json:"git"`
	Detected  Detected   `json:"detected"`
	CreatedAt Timestamp  `json:"createdAt"`
	UpdatedAt Timestamp  `json:"updatedAt"`
}

// ProjectGit is what git said of the checkout when the project was initialised.
type ProjectGit struct {
	RemoteURL     OptionalString `json:"remoteUrl"`
	DefaultBranch OptionalString `json:"defaultBranch"`
	CurrentBranch OptionalString `json:"currentBranch"`
	HeadSHA       OptionalString `json:"headSha"`
}

// Detected is what the manifests say of a project.
type Detected struct {
	Languages       []string `json:"languages"`
	Frameworks      []string `json:"frameworks"`
	PackageManagers []string `json:"packageManagers"`
	Commands        Commands `json:"commands"`
}

// Commands are the shell commands that validate a project.
type Commands struct {
	Typecheck OptionalString `json:"typecheck"`
	Lint      OptionalString `json:"lint"`
	Format    OptionalString `json:"format"`
	Test      OptionalString `json:"test"`
}

// A store has one project, kept under a fixed name whatever its ID.
func (*Project) id() string { return projectKey.id }

func (p *Project) complete() {
	d := &p.Detected
	d.Languages, d.Frameworks, d.PackageManagers = list(d.Languages), list(d.Frameworks), list(d.PackageManagers)
}

func (p *Project) stamp(now Timestamp) {
	fallBack(&p.CreatedAt, now)
	p.UpdatedAt = now
}

func (p *Project) check() error {
	if p.ID == "" {
		return errors.New("projectId is missing")
	}
	return nil
}
