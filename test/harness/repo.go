package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Files maps slash-separated paths to contents.
type Files map[string]string

// Packages returns count Go packages, pkg000 and up, of one file each. Each becomes a feature
// in which [Model] reports one finding. There is no go.mod, which would be one more feature.
func Packages(count int) Files {
	files := Files{}
	for i := range count {
		name := fmt.Sprintf("pkg%03d", i)
		files[name+"/"+name+".go"] = fmt.Sprintf(
			"package %[1]s\n\nfunc Total(prices []int) int {\n\treturn prices[%[2]d] // BUG(high): %[1]s reads past the end\n}\n", name, i)
	}
	return files
}

// Repo is a temporary git repository.
type Repo struct {
	// Dir is the root of the working tree.
	Dir string
	t   testing.TB
}

// NewRepo returns a repository with files in its first commit, on the branch main.
func NewRepo(t testing.TB, files Files) *Repo {
	t.Helper()
	repo := &Repo{Dir: TempDir(t), t: t}
	repo.Git("init", "--quiet", "--initial-branch=main")
	repo.Commit("Start", files)
	return repo
}

// Clone returns a second checkout, whose origin is r.
func (r *Repo) Clone() *Repo {
	r.t.Helper()
	clone := &Repo{Dir: TempDir(r.t), t: r.t}
	clone.Git("clone", "--quiet", r.Dir, ".")
	return clone
}

// Path returns the absolute path of a file in the working tree.
func (r *Repo) Path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

// StateDir returns the default state directory.
func (r *Repo) StateDir() string { return r.Path(".clawpatch") }

// Write changes the working tree and commits nothing.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	WriteFiles(r.t, r.Dir, files)
}

// Read returns the content of a file in the working tree.
func (r *Repo) Read(name string) string {
	r.t.Helper()
	return ReadFile(r.t, r.Path(name))
}

// Commit writes files, which may be nil, commits the whole working tree and returns the commit's id.
func (r *Repo) Commit(message string, files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Head()
}

// Head returns the id of the current commit.
func (r *Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the repository and returns its output, trimmed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	// Maintenance would go on in the background while the test removes the directory.
	command := exec.Command(Program(r.t, "git"), append([]string{"-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
	command.Dir = r.Dir
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull}, gitEnv...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(output))
}
