package engine

import (
	"archive/tar"
	"bufio"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// basePrograms is what the Dockerfile and the tests' scripts run.
var basePrograms = []string{"git", "sh", "cat", "chmod", "chown", "ln", "ls", "mkdir", "rm", "sleep", "touch", "true"}

// rootfs writes the file system of a stand-in image as a tar archive.
type rootfs struct {
	t       testing.TB
	archive *tar.Writer
	seen    map[string]bool
}

// importImage makes an image of the base programs and whatever fill adds, with env set.
func importImage(t testing.TB, tag string, fill func(*rootfs), env ...string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "rootfs.tar"))
	harness.Must(t, err)
	defer file.Close()
	buffer := bufio.NewWriterSize(file, 1<<20)
	root := &rootfs{t: t, archive: tar.NewWriter(buffer), seen: map[string]bool{"/": true}}
	root.addDir("/tmp", 0o1777)
	root.addDir("/etc", 0o755)
	for _, name := range basePrograms {
		root.addProgram(name)
	}
	if fill != nil {
		fill(root)
	}
	harness.Must(t, root.archive.Close())
	harness.Must(t, buffer.Flush())

	args := []string{"import"}
	for _, entry := range append([]string{"PATH=/usr/local/bin:/bin"}, env...) {
		args = append(args, "--change", "ENV "+entry)
	}
	Docker(t, append(args, file.Name(), tag)...)
}

func (r *rootfs) addDir(name string, mode int64) {
	if r.seen[name] {
		return
	}
	r.seen[name] = true
	r.addDir(path.Dir(name), 0o755)
	harness.Must(r.t, r.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name[1:] + "/", Mode: mode}))
}

// addFile copies source, following symlinks, to name in the image.
func (r *rootfs) addFile(name, source string) {
	if r.seen[name] {
		return
	}
	r.seen[name] = true
	r.addDir(path.Dir(name), 0o755)
	file, err := os.Open(source)
	harness.Must(r.t, err)
	defer file.Close()
	info, err := file.Stat()
	harness.Must(r.t, err)
	harness.Must(r.t, r.archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: info.Size(), ModTime: info.ModTime()}))
	_, err = io.Copy(r.archive, file)
	harness.Must(r.t, err)
}

// addTree copies the files below dir that keep accepts, to the same paths in the image.
func (r *rootfs) addTree(dir string, keep func(path string) bool) {
	harness.Must(r.t, filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && keep(path) {
			r.addFile(path, path)
		}
		return err
	}))
}

// addProgram copies a program into /bin, and the libraries that it loads.
func (r *rootfs) addProgram(name string) {
	program := harness.Program(r.t, name)
	r.addFile("/bin/"+name, program)
	libraries, _ := exec.Command(harness.Program(r.t, "ldd"), program).Output() // fails for a static program
	for field := range strings.FieldsSeq(string(libraries)) {
		if filepath.IsAbs(field) {
			r.addFile(field, field)
		}
	}
}
